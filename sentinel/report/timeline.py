"""Lays out what happened when. Places and widths are percentages of the time axis."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sentinel.core.findings import Incident, Status
from sentinel.report.page import moment
from sentinel.report.plots import bars

if TYPE_CHECKING:
    from sentinel.runs.telemetry.closed_loop import Timeline

MINUTE, HOUR, DAY = 60, 3600, 86400
_STEPS = (1, 2, 5, 10, 30, *(n * MINUTE for n in (1, 2, 5, 10, 30)), *(n * HOUR for n in (1, 2, 6, 12)))
_TICK_FORMS = {DAY: "%Y-%m-%d", 6 * HOUR: "%b %d %H:%M", MINUTE: "%H:%M", 0: "%H:%M:%S"}
_BARS, _TICKS = 160, 5
NODES, PERIODS = 200, 200


@dataclass
class Mark:
    left: float
    width: float
    style: str
    title: str
    incident: str | None = None


@dataclass
class Chart:
    title: str
    counts: list[int]
    svg: str


@dataclass
class Layout:
    lanes: dict[str, list[Mark]]
    ticks: list[tuple[float, str]]
    charts: Sequence[Chart] = ()
    start: int = 0
    step: int = 1
    """Seconds in a bar."""


def traffic_layout(
    moments: pd.DataFrame, resolution: int, incidents: Sequence[Incident], trusted: Collection[str]
) -> Layout:
    first, last = moments["first"].min(), moments["last"].max()
    step = _round_step((last - first) / _BARS, resolution)
    start = int(moments["moment"].min() // step * step)
    count = int((last - start) // step) + 1
    scale = 100 / (count * step)
    lanes = defaultdict(list)
    for item in incidents:
        width = (item.last_seen - item.first_seen) * scale
        title = f"{item.src_ip or item.dst_ip}: {item.reasons[0]}"
        lanes[item.label].append(Mark((item.first_seen - start) * scale, width, item.verdict, title, item.id))
    ordinary, charts = moments["label"].isin(trusted), []
    for title, part in ("Flagged", moments[~ordinary]), ("Unflagged", moments[ordinary]):
        if len(part):
            counts = np.bincount((part["moment"] - start) // step, part["connections"], count).astype(int)
            charts.append(Chart(title, counts.tolist(), bars(counts, title.lower())))
    every = _round_step(count * step / _TICKS, 1)
    form = next(form for least, form in _TICK_FORMS.items() if every >= least)
    times = range(-(-start // every) * every, start + count * step, every)
    return Layout(
        dict(lanes), [((at - start) * scale, moment(at, form)) for at in times], charts, start, step
    )


def node_layout(timeline: "Timeline") -> Layout:
    """A lane for each node, the worst first. Of many periods, each mark is the worst of a stretch."""
    periods, order = timeline.periods, list(Status)
    stride = math.ceil(len(periods) / PERIODS)
    worst = {node: max(order.index(c.status) for c in changes) for node, changes in timeline.nodes.items()}
    lanes = {}
    for node in sorted(worst, key=lambda node: (-worst[node], len(node), node))[:NODES]:
        changes, marks = timeline.nodes[node], {}
        for change, end in zip(changes, [*(later.index for later in changes[1:]), len(periods)], strict=True):
            left, width = (100 * places / len(periods) for places in (change.index, end - change.index))
            title = f"{change.status} from period {change.period}. {change.reason}"
            # One mark for each status in a stretch: the last, since it may reach beyond it.
            marks[change.index // stride, change.status] = Mark(left, width, change.status.lower(), title)
        lanes[f"Node {node}"] = [marks[key] for key in sorted(marks, key=lambda key: order.index(key[1]))]
    places = range(0, len(periods), math.ceil(len(periods) / (2 if len(periods[0]) > 8 else _TICKS)))
    return Layout(lanes, [(100 * place / len(periods), periods[place]) for place in places])


def _round_step(least: float, unit: int) -> int:
    days = math.lcm(DAY, unit)
    fitting = (step for step in _STEPS if step >= least and step % unit == 0)
    return next(fitting, max(1, math.ceil(least / days)) * days)
