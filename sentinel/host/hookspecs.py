"""The hooks. Each registers something, and runs once, when the plugin is loaded.

They are called in the order in which the plugins load, unless `tryfirst` or `trylast` says otherwise.
A plugin that raises, or returns the wrong thing, is named and skipped; the others still load.
"""

from collections.abc import Callable, Iterable

import pluggy

from sentinel.host.contracts import Detector, Enforcer, Extractor, Learner, Notifier
from sentinel.host.source import Source

API_VERSION = 1
"""A plugin states the version that it was written for in a module-level `SENTINEL_API`."""

hookspec = pluggy.HookspecMarker("sentinel")
hookimpl = pluggy.HookimplMarker("sentinel")


@hookspec
def sentinel_sources() -> Iterable[type[Source]]:
    """Return source classes. The first that recognises a file reads it."""
    return ()


@hookspec
def sentinel_extractors() -> Iterable[type[Extractor]]:
    """Return extractor classes. Each stream gets new instances."""
    return ()


@hookspec
def sentinel_learners() -> Iterable[type[Learner]]:
    """Return learner classes, which users choose with `--learner NAME`."""
    return ()


@hookspec
def sentinel_detectors() -> Iterable[type[Detector]]:
    """Return detector classes. They run in `analyze` and `watch`."""
    return ()


@hookspec
def sentinel_notifiers() -> Iterable[type[Notifier]]:
    """Return notifying action classes. The enabled ones run in `analyze` and `watch`."""
    return ()


@hookspec
def sentinel_enforcers() -> Iterable[type[Enforcer]]:
    """Return enforcing action classes. The enabled ones run in `watch --block`."""
    return ()


@hookspec
def sentinel_commands() -> Iterable[Callable[..., None]]:
    """Return Typer command functions. Each becomes `sentinel NAME`, by its function's name."""
    return ()
