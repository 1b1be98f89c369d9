"""What an analysis finds."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sentinel.findings import Incident, Verdict
from sentinel.response.dispatch import Notifications

if TYPE_CHECKING:
    import pandas as pd

    from sentinel.telemetry.rehearsal import Timeline

Scores = tuple[Counter[str], int]
"""The rows in each class, and those that are novel."""


@dataclass
class Analysis:
    incidents: list[Incident] = field(default_factory=list)
    """With their final counts: the malicious first, then by time."""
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
    return Counter({str(k): n for k, n in scores["predicted"].value_counts().items()}), int(
        scores["novel"].sum()
    )


class Collector:
    """A responder that only tells the notifiers, and keeps each incident as it ended."""

    def __init__(self, analysis: Analysis, notifications: Notifications) -> None:
        self._analysis, self._notifications = analysis, notifications

    def respond(self, incident: Incident) -> None:
        self._notifications.incident(incident)
        if incident.stage == "ended":
            self._analysis.incidents.append(incident)

    def advance(self, now: float) -> None:
        pass

    def quiet_until(self, node: str) -> float:
        return 0.0
