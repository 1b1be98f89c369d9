"""From scored rows to verdicts on nodes, and alerts. `analyze`, `watch` and the closed loop share it."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.core.findings import Incident, Status, Verdict
from sentinel.core.rows import TABLE, TELEMETRY, Batch
from sentinel.core.text import counted
from sentinel.engine.tables import TableFeaturizing, TableScoring
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.model.model import Model
from sentinel.response.responder import Responder
from sentinel.runs.telemetry import layouts, node_kind
from sentinel.tables.names import find, quoted
from sentinel.tables.values import as_text

NOVEL = "unlike your telemetry"
_OTHER_MODEL = (
    "The model was not trained on node telemetry. Make one with `sentinel train TELEMETRY -o MODEL`, "
    "and give it with --model."
)
MAX_NODES = 10_000
CLEAN, ODD, SUSPICIOUS, MALICIOUS = range(4)
"""How grave a row is. An odd one, novel or of a class without a verdict, alerts and never bars a node."""
_GRAVITY = {Verdict.TRUSTED: CLEAN, None: ODD, Verdict.SUSPICIOUS: SUSPICIOUS, Verdict.MALICIOUS: MALICIOUS}


class NodeReport(NamedTuple):
    """What the model made of one row."""

    node: str
    period: str
    """As the telemetry names it; empty if it does not."""
    label: str
    gravity: int | None
    """None where the row has no measurements, as when the node was not allowed to send."""
    confidence: float
    novel: bool
    rows: pd.DataFrame
    row: int


def scored(table: pd.DataFrame, model: Model, host: Host) -> pd.DataFrame:
    """Raw telemetry with its extractor's columns and the model's scores."""
    batch, features = Batch(TABLE, table), TableFeaturizing(host)
    features.take(batch)
    if batch.kind is not TELEMETRY or not (extractor := features.extractor):
        raise SentinelError(f"The columns {quoted(table.columns)} are no layout of node telemetry.")
    TableScoring(model).take(batch)
    if (kind := node_kind(extractor, host)) != (learnt := node_kind_for(model, host)):
        raise SentinelError(
            f"The model judges {learnt} nodes, and these are {kind} nodes. Train one on them."
        )
    return batch.rows


def require_telemetry_model(model: Model, host: Host) -> None:
    if not _layouts_for(model, host):
        raise SentinelError(_OTHER_MODEL)


def node_kind_for(model: Model, host: Host) -> str:
    """The kind of node that the model judges, which a run must know before its first row."""
    for layout in _layouts_for(model, host) or layouts(host):
        return node_kind(layout, host)
    raise SentinelError(_OTHER_MODEL)


def _layouts_for(model: Model, host: Host) -> list[type[Extractor]]:
    """Those that have all its features, with any that it was trained on first."""
    fitting = [
        layout
        for layout in layouts(host)
        if all(find([column.name for column in layout.columns], feature) for feature in model.features)
    ]
    return sorted(fitting, key=lambda layout: layout.name not in model.manifest.extractors)


def reports(rows: pd.DataFrame, model: Model) -> Iterator[NodeReport]:
    """One for each scored row."""
    empty = rows[model.preparation.locate(rows.columns)].isna().all(axis=1)
    columns = [rows[name] for name in ("node", "period", "predicted", "confidence", "novel")]
    cells = zip(*(column.tolist() for column in (*columns, empty)), strict=True)
    for row, (node, period, label, confidence, novel, silent) in enumerate(cells):
        gravity = None if silent else _GRAVITY[model.verdicts[label]]
        when = "" if pd.isna(period) else as_text(period)
        yield NodeReport(as_text(node), when, label, gravity, confidence, novel, rows, row)


@dataclass
class _History:
    period: str = ""
    gravity: int = CLEAN
    """Of the latest period."""
    trusted: bool = False
    novel: int = 0
    """Periods in a row."""


class NodeJudge:
    def __init__(self, host: Host, model: Model, responder: Responder) -> None:
        self.model = model
        self._rules, self._responder = host.settings.incidents, responder
        columns = (column for kind in layouts(host) for column in kind.columns)
        self._context = {column.name for column in columns if column.role == "context"} - {"node"}
        self._nodes: dict[str, _History] = {}
        self._open: dict[str, tuple[Incident, int]] = {}

    def judge(self, batch: Iterable[NodeReport], now: float) -> None:
        """Take one period's reports. With none, only time passes."""
        # The gravest first: they count where a node has several rows, and they come under the cap on blocks.
        for report in sorted(batch, key=lambda report: -(report.gravity or 0)):
            if report.gravity is not None:
                self._take(report, report.gravity, now)
        for node, (incident, _) in list(self._open.items()):
            if now - incident.last_seen >= self._rules.idle:
                self._end(node, now)
        self._responder.advance(now)

    def finish(self, now: float) -> None:
        for node in list(self._open):
            self._end(node, now)

    def _take(self, report: NodeReport, gravity: int, now: float) -> None:
        history = self._nodes[report.node] = self._nodes.pop(report.node, _History())
        if len(self._nodes) > MAX_NODES:
            del self._nodes[next(iter(self._nodes))]
        # A line that is repeated is not a second period in a row.
        if report.period and report.period == history.period and gravity <= history.gravity:
            return
        history.period, history.gravity = report.period, gravity
        # A share of ordinary rows is novel by design, so a node must be novel persistently.
        history.novel = history.novel + 1 if report.novel and gravity == CLEAN else 0
        if history.novel >= self._rules.suspicious_after:
            report, gravity = report._replace(label=NOVEL), ODD
        if gravity != CLEAN:
            history.trusted = False
            self._flag(report, gravity, now)
        elif not history.trusted:
            status = self._responder.step(
                self._name(report), Verdict.TRUSTED, now, f"its period is classed as {report.label}"
            )
            history.trusted = status is Status.TRUSTED

    def _flag(self, report: NodeReport, gravity: int, now: float) -> None:
        known, worst = self._open.get(report.node, (None, CLEAN))
        verdict = Verdict.MALICIOUS if gravity == MALICIOUS else Verdict.SUSPICIOUS
        if known is None:
            identity = hashlib.sha256(repr((report.node, report.period, now)).encode()).hexdigest()[:12]
            known = Incident(
                identity, report.label, verdict, "opened", now, now, now, self._name(report), targets=0
            )
        incident = replace(known, stage="ongoing", time=now, last_seen=now, connections=known.connections + 1)
        if gravity > worst:
            row = report.rows.iloc[[report.row]]
            drivers = self.model.explain(row, report.label)
            context = row[[name for name in row.columns if name in self._context]].dropna(axis=1)
            incident = replace(
                incident,
                stage="opened" if worst == CLEAN else "escalated",
                label=report.label,
                verdict=verdict,
                confidence=report.confidence,
                blockable=gravity > ODD,
                reasons=tuple(map(str, drivers)),
                context={name: context[name].tolist()[0] for name in context.columns},
            )
        self._open[report.node] = incident, max(gravity, worst)
        if gravity < worst:  # the policy goes by this period, and not by the incident's worst
            incident = replace(
                incident, label=report.label, verdict=verdict, blockable=gravity > ODD, reasons=()
            )
        self._responder.respond(incident)

    def _name(self, report: NodeReport) -> str:
        return f"{self._responder.kind}:{report.node}"

    def _end(self, node: str, now: float) -> None:
        incident, _ = self._open.pop(node)
        reasons = *incident.reasons, f"flagged in {counted(incident.connections, 'period')}"
        self._responder.respond(replace(incident, stage="ended", time=now, reasons=reasons))
