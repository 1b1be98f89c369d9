"""Records scenarios, each in a lab of its own."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from lab import Lab
from scripts.starter.recordings import Recording

log = logging.getLogger(__name__)
SIDE_BY_SIDE = 10
"""Most scenarios wait more than they work."""


class Stage:
    """A server, and the actor whose traffic has the scenario's label."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.server, self.actor = lab.host("server"), lab.host("actor")
        self.actors = self.actor.addresses
        """The list grows with each address that is assigned to the actor."""

    def target(self, version: int) -> str:
        return self.server.ip if version == 4 else self.server.ip6

    def act(self, *words: object, limit: float = 30) -> None:
        """Run a program as the actor. Many run until their limit, or end in the failure that is wanted."""
        self.actor.run(*words, limit=limit, check=False)

    def repeat(self, command: str, times: int, pause: float) -> None:
        self.act("sh", "-c", f"for n in $(seq {times}); do {command}; sleep {pause}; done", limit=90)


@dataclass(frozen=True)
class Scenario:
    label: str
    name: str
    play: Callable[[Stage], None]


def record(scenarios: list[Scenario], folder: Path) -> list[Recording]:
    """Record the scenarios that `folder` does not yet hold."""

    def one(scenario: Scenario) -> Recording:
        path = folder / f"{scenario.label}-{scenario.name}.pcap"
        if kept := Recording.load(path):
            return kept
        with Lab() as lab:
            stage = Stage(lab)
            with lab.switch.recording(path):
                scenario.play(stage)
        log.info("Recorded %s", path)
        return Recording(path, scenario.label, stage.actors).save()

    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        return list(pool.map(one, scenarios))
