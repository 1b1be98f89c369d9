"""What an analysis finds, and what gathers it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sentinel.core.findings import Incident, Verdict
from sentinel.detection.incidents import Listener
from sentinel.response.dispatch import Notifications

if TYPE_CHECKING:
    import pandas as pd

    from sentinel.runs.telemetry.closed_loop import Timeline

Sink = Callable[["pd.DataFrame"], None]


@dataclass
class Analysis:
    incidents: list[Incident] = field(default_factory=list)
    """With their final counts: break-ins first, then the malicious, each by time."""
    predicted: Counter[str] = field(default_factory=Counter)
    """Connections, or a table's rows, in each class."""
    verdicts: dict[str, Verdict | None] = field(default_factory=dict)
    """Each class's verdict."""
    novel: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    """Packets and connections read, and what was skipped, evicted or suppressed."""
    timeline: Timeline | None = None
    """For telemetry: each node's status over time."""


class Collector(Listener):
    """Only tells the notifiers, and keeps each incident as it ended."""

    def __init__(self, analysis: Analysis, notifications: Notifications) -> None:
        self._analysis, self._notifications = analysis, notifications

    def respond(self, incident: Incident) -> None:
        self._notifications.incident(incident)
        if incident.stage == "ended":
            self._analysis.incidents.append(incident)
