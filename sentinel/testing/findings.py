"""Ready-made findings, for testing an action."""

import time
from dataclasses import replace
from typing import Any

from sentinel.core.findings import Block, Decision, Incident, Status, Verdict
from sentinel.host.contracts import Notifier

_SCAN = Incident(
    id="0a1b2c3d",
    label="scan",
    verdict=Verdict.MALICIOUS,
    stage="opened",
    time=1_700_000_001.5,
    first_seen=1_700_000_000.0,
    last_seen=1_700_000_000.5,
    node="203.0.113.9",
    src_ip="203.0.113.9",
    dst_ip="192.0.2.1",
    protocol="tcp",
    connections=1000,
    packets=1000,
    ports=1000,
    reasons=("1,000 ports tried on one host",),
)


def incident(**changes: Any) -> Incident:
    """A malicious port scan that has just opened, with any fields changed."""
    return replace(_SCAN, **changes)


def decision(**changes: Any) -> Decision:
    """A ten-minute block of that scan's sender, with any fields changed."""
    made = Decision("203.0.113.9", Status.BLOCKED, _SCAN.time, _SCAN.reasons[0], _SCAN.time + 600, _SCAN.id)
    return replace(made, **changes)


def block(**changes: Any) -> Block:
    """A block that is in force for ten minutes from now, with any fields changed."""
    return replace(Block("203.0.113.9", Status.BLOCKED, _SCAN.reasons[0], time.time() + 600), **changes)


class Inbox(Notifier):
    """Keeps what it is told."""

    name = "inbox"

    def __init__(self) -> None:
        self.incidents: list[Incident] = []
        self.decisions: list[Decision] = []

    def on_incident(self, incident: Incident) -> None:
        self.incidents.append(incident)

    def on_decision(self, decision: Decision) -> None:
        self.decisions.append(decision)
