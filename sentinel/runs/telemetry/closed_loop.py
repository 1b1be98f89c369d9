"""The policy on a store of its own: what `watch --block` would decide, with nothing really blocked."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Self

import pandas as pd

from sentinel.core.findings import Decision, Incident, Status
from sentinel.host.host import Host
from sentinel.model.model import Model
from sentinel.response.dispatch import Notifications
from sentinel.response.responder import ALERT_ONLY, Responder
from sentinel.runs.telemetry.judge import (
    NodeJudge,
    NodeReport,
    node_kind_for,
    reports,
    require_telemetry_model,
    scored,
)
from sentinel.runs.telemetry.periods import schedule
from sentinel.store.store import Store

Tell = Callable[[Incident], None]


@dataclass(frozen=True)
class Change:
    period: str
    index: int
    """The period's place in `Timeline.periods`."""
    status: Status
    reason: str


@dataclass
class Timeline:
    periods: list[str] = field(default_factory=list)
    nodes: dict[str, list[Change]] = field(default_factory=dict)
    """Each node's status at the end of its first period, and of every period that changed it."""


class _Unenforced(Notifications):
    """Decisions that nobody carries out stay away from the notifiers, and alerts claim no block."""

    def __init__(self, tell: Tell | None) -> None:
        super().__init__((), lossless=True)
        self.decisions: dict[str, Decision] = {}
        self._tell = tell

    def incident(self, incident: Incident) -> None:
        if not incident.action.startswith(ALERT_ONLY):
            incident = replace(incident, action=f"{ALERT_ONLY}: with `watch --block` it is {incident.action}")
        if self._tell:
            self._tell(incident)

    def decision(self, decision: Decision) -> None:
        self.decisions[decision.node.partition(":")[2]] = decision


class ClosedLoop:
    """Decides on nodes period by period, for a simulator to obey. Use it in a `with` block.

    `tell` is given the incidents. The node store and the actions are left alone.
    """

    def __init__(self, model: Model | Path | str, host: Host | None = None, tell: Tell | None = None) -> None:
        self.timeline = Timeline()
        self._host = host or Host()
        self._model = model if isinstance(model, Model) else Model.load(model, self._host)
        self._model.check(self._host)
        self._notifications = _Unenforced(tell)
        self._now = 0.0

    def __enter__(self) -> Self:
        kind = node_kind_for(self._model, self._host)
        self._stack, settings = ExitStack(), self._host.settings
        store = self._stack.enter_context(Store())
        responder = Responder(settings, store, self._notifications, kind=kind, enforce=lambda blocks: None)
        self._judge = NodeJudge(self._host, self._model, responder)
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            self._judge.finish(self._now)

    def decide(self, telemetry: pd.DataFrame) -> dict[str, Status]:
        """Take the next period's rows, in any layout, and give every node's status by its name."""
        if not self.timeline.periods:
            require_telemetry_model(self._model, self._host)
        batch = list(reports(scored(telemetry, self._model, self._host), self._model))
        self.take(batch, self._now + self._host.settings.policy.period)
        return {node: changes[-1].status for node, changes in self.timeline.nodes.items()}

    def take(self, batch: Sequence[NodeReport], now: float) -> None:
        """Take the next period's reports, which came at this time."""
        self._now = now
        self._judge.judge(batch, now)
        index, nodes = len(self.timeline.periods), self.timeline.nodes
        period = (batch and batch[0].period) or str(index + 1)
        self.timeline.periods.append(period)
        decisions, self._notifications.decisions = self._notifications.decisions, {}
        for node, decision in decisions.items():
            nodes.setdefault(node, []).append(Change(period, index, decision.status, decision.reason))
        for report in batch:
            if report.node not in nodes:
                nodes[report.node] = [Change(period, index, Status.TRUSTED, "")]


def judge_telemetry(tables: Sequence[pd.DataFrame], model: Model, host: Host, tell: Tell) -> Timeline:
    """Take scored tables through the policy, and give each node's status over time."""
    found = [report for table in tables for report in reports(table, model)]
    plan = schedule(tables, host.settings.policy.period).sort_values("place", kind="stable")
    steps = zip(plan["place"].tolist(), plan["time"].cummax().tolist(), plan.index, strict=True)
    with ClosedLoop(model, host, tell) as loop:
        for _, group in groupby(steps, key=lambda step: step[0]):
            _, times, rows = zip(*group, strict=True)
            loop.take([found[row] for row in rows], times[-1])
    return loop.timeline
