"""What the operator sees: a live screen on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import os
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sentinel.core.console import console, table
from sentinel.core.findings import Decision, Incident, Status
from sentinel.core.nodes import is_address
from sentinel.core.text import counted, printable, span
from sentinel.host.contracts import Notifier
from sentinel.response.responder import title
from sentinel.runs.watch.activity import DROPPED, State

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.table import Table

COLOURS = {"malicious": "red", "blocked": "red", "suspicious": "yellow", "waiting": "yellow"}


class LinePrinter(Notifier):
    name = "output"

    def on_incident(self, incident: Incident) -> None:
        self._print(
            incident.time,
            f"incident {incident.id} {incident.stage}: {title(incident)} "
            f"from {_source(incident)}{_extent(incident)}",
            *incident.reasons[:1],
            incident.action,
        )

    def on_decision(self, decision: Decision) -> None:
        ends = decision.status is not Status.SUSPICIOUS and decision.expires_at
        length = f" for {span(ends - decision.time)}" if ends else ""
        self._print(decision.time, f"node {decision.node} is {decision.status}{length}", decision.reason)

    def _print(self, when: float, *parts: str) -> None:
        line = f"{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(when))} {printable('; '.join(parts))}\n"
        # Past Python's buffer, whose lock a reader that has stalled would hold against our exit.
        os.write(sys.stdout.fileno(), line.encode())


@contextmanager
def live_view(state: State) -> Iterator[None]:
    from rich.live import Live

    # On the console of the warnings, which then scroll above the view and do not tear it.
    with Live(
        console=console(stderr=sys.stderr.isatty()), get_renderable=_Screen(state).draw, refresh_per_second=1
    ):
        yield


class _Screen:
    def __init__(self, state: State) -> None:
        self._state = state
        self._started = time.monotonic()
        self._samples: deque[tuple[float, dict[str, int]]] = deque([(self._started, {})], maxlen=4)

    def draw(self) -> RenderableType:
        from rich.console import Group
        from rich.text import Text

        state = self._state
        up = span(time.monotonic() - self._started)
        head = [
            Text(printable(f"sentinel: {state.heading}"), "bold"),
            Text(printable(f"Up {up}, model {state.models.path.name}. Ctrl-C stops."), "dim"),
            Text(self._rates(), "red" if state.counts[DROPPED] else ""),
        ]
        head += [Text(printable(line), "dim") for line in state.remarks()]
        for name in state.enforcement.failing if state.enforcement else ():
            head.append(Text(f'The action "{name}" is failing: blocks may not be in place.', "bold red"))
        room = max(1, (console().height - len(head) - 13) // 2)
        return Group(*head, Text(), self._incidents(room), self._nodes(room))

    def _rates(self) -> str:
        now, counts = time.monotonic(), dict(self._state.counts)
        then, before = self._samples[0]
        self._samples.append((now, counts))
        names = {"packets": "Packets", DROPPED: "Dropped", "connections": "Connections", "rows": "Rows"}
        return "   ".join(
            f"{shown} {counts[name]:,} ({(counts[name] - before.get(name, 0)) / max(now - then, 1):,.0f}/s)"
            for name, shown in names.items()
            if name in counts
        )

    def _incidents(self, room: int) -> RenderableType:
        current = list(self._state.responder.incidents.values())
        shown = [*reversed(current), *reversed(list(self._state.activity.ended))][:room]
        rows = [
            (
                time.strftime("%H:%M:%S", time.localtime(item.last_seen)),
                _coloured(title(item), item.verdict),
                _source(item),
                _target(item),
                f"{item.connections:,}",
                item.action,
            )
            for item in shown
        ]
        caption = f"Incidents: {len(current):,} open, {self._state.activity.incidents:,} in all"
        headers = "Seen", "Incident", "Source", "Target", "Count", "Action"
        return _one_line_rows(table(headers, rows, caption)) if rows else caption + "\n"

    def _nodes(self, room: int) -> RenderableType:
        blocks = self._state.responder.blocks
        latest = {decision.node: decision for decision in list(self._state.activity.decisions)}
        suspects = [d for d in latest.values() if d.status is Status.SUSPICIOUS and d.node not in blocks]
        rows = [
            (
                item.node,
                _coloured(item.status, item.status),
                span(item.expires_at - time.time()) if item.expires_at else "",
                item.reason,
            )
            for item in list(blocks.values())[::-1][:room]
        ]
        rows += [(item.node, _coloured(item.status, item.status), "", item.reason) for item in suspects[::-1]]
        caption = f"Nodes: {len(blocks):,} blocked"
        headers = "Node", "Status", "Left", "Reason"
        return _one_line_rows(table(headers, rows[:room], caption)) if rows else caption


def _one_line_rows(grid: Table) -> Table:
    """The last column takes what room is left, and is cut where that ends."""
    for column in grid.columns:
        column.no_wrap, column.overflow = True, "ellipsis"
    grid.expand, grid.columns[-1].ratio = True, 1
    return grid


def _coloured(text: str, level: str) -> RenderableType:
    from rich.text import Text

    return Text(printable(text), COLOURS[level.lower()])


def _source(incident: Incident) -> str:
    return incident.node or counted(incident.sources, "source")


def _target(incident: Incident) -> str:
    return incident.dst_ip or (counted(incident.targets, "host") if incident.targets else "")


def _extent(incident: Incident) -> str:
    if incident.node and not is_address(incident.node):
        return f", {counted(incident.connections, 'period')}"
    return f" to {_target(incident)}, {counted(incident.connections, 'connection')}"
