"""What a live run has seen and done so far, for the view and the metrics.

Other threads read it, so they copy a collection before they walk through it.
"""

from collections import Counter, deque
from dataclasses import dataclass

from sentinel.core.accounting import remarks, totals
from sentinel.core.findings import Decision, Incident
from sentinel.core.text import counted
from sentinel.host.contracts import Notifier
from sentinel.response.dispatch import Notifications
from sentinel.response.enforcement import Enforcement
from sentinel.response.responder import Responder
from sentinel.runs.watch.models import Models

DROPPED = "dropped: packets"
NOT_RECORDED = "rows not recorded"
RECENT = 50


class Activity(Notifier):
    name = "view"

    def __init__(self) -> None:
        self.incidents = 0
        self.alerts: Counter[tuple[str, str]] = Counter()
        """By class and verdict."""
        self.ended: deque[Incident] = deque(maxlen=RECENT)
        self.decisions: deque[Decision] = deque(maxlen=RECENT)

    def on_incident(self, incident: Incident) -> None:
        self.incidents += incident.stage == "opened"
        if incident.stage == "ended":
            self.ended.append(incident)
        else:
            self.alerts[incident.label, incident.verdict] += 1

    def on_decision(self, decision: Decision) -> None:
        self.decisions.append(decision)


@dataclass(frozen=True)
class State:
    heading: str
    counts: Counter[str]
    activity: Activity
    responder: Responder
    notifications: Notifications
    enforcement: Enforcement | None
    models: Models

    def failures(self) -> dict[str, int]:
        enforcers = self.enforcement.failures if self.enforcement else {}
        return {**self.notifications.missed, **enforcers, "policy": self.responder.failures.count}

    def remarks(self) -> list[str]:
        """A sentence for each kind of thing that was skipped, evicted or missed."""
        counts = dict(self.counts)
        lines = remarks(counts) if counts.get("packets") or "records" in counts else []
        if lost := counts.get(NOT_RECORDED):
            lines.append(f"{counted(lost, 'row')} not recorded.")
        return lines + [f"{counted(n, 'failure')} of {name}." for name, n in self.failures().items() if n]

    def summary(self) -> str:
        parts = [counted(self.activity.incidents, "incident")]
        if DROPPED in self.counts:
            parts[:0] = totals(self.counts), f"{self.counts[DROPPED]:,} dropped"
        elif "records" in self.counts:
            parts.insert(0, totals(self.counts))
        elif "rows" in self.counts:
            parts.insert(0, counted(self.counts["rows"], "row"))
        if self.enforcement:
            parts.append(f"{counted(len(self.responder.blocks), 'block')} still in force")
        return " ".join([", ".join(parts) + ".", *self.remarks()])
