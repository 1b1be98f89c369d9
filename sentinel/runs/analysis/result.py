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

    from sentinel.host.host import Host
    from sentinel.model.model import Model
    from sentinel.runs.telemetry.closed_loop import Timeline

Sink = Callable[["pd.DataFrame"], None]
Scores = tuple[Counter[str], int]
"""The rows in each class, and those that are novel."""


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


def count_scores(rows: pd.DataFrame) -> Scores:
    """Of a capture's snapshots only the last of each connection counts."""
    scores = rows[["predicted", "novel"]]
    if "sender_key" in rows:
        scores = scores[rows["event"] == "end"]
    predicted = Counter({str(label): n for label, n in scores["predicted"].value_counts().items()})
    return predicted, int(scores["novel"].sum())


class Collector(Listener):
    """Only tells the notifiers, and keeps each incident as it ended."""

    def __init__(self, analysis: Analysis, notifications: Notifications) -> None:
        self._analysis, self._notifications = analysis, notifications

    def respond(self, incident: Incident) -> None:
        self._notifications.incident(incident)
        if incident.stage == "ended":
            self._analysis.incidents.append(incident)


@dataclass(frozen=True)
class Run:
    """One analysis under way."""

    host: Host
    model: Model
    analysis: Analysis
    collector: Collector
    records: Sink | None
    watcher: Sink | None
