"""Optical burst switching: node telemetry, decisions for a controller, and a simulated network."""

from collections.abc import Callable

from sentinel import Enforcer, Extractor, hookimpl
from sentinel_obs.command import simulate
from sentinel_obs.controller import Controller
from sentinel_obs.extractors import Averages, Counters, Uci


@hookimpl
def sentinel_extractors() -> list[type[Extractor]]:
    return [Counters, Averages, Uci]


@hookimpl
def sentinel_enforcers() -> list[type[Enforcer]]:
    return [Controller]


@hookimpl
def sentinel_commands() -> list[Callable[..., None]]:
    return [simulate]
