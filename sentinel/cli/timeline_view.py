"""Each node's status over time, for the terminal."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING

from sentinel.core.console import console, table
from sentinel.core.findings import Status
from sentinel.core.text import counted, printable

if TYPE_CHECKING:
    from rich.text import Text

    from sentinel.runs.telemetry.closed_loop import Change, Timeline

SHOWN = 100
MARKS = {
    Status.TRUSTED: (".", "green"),
    Status.SUSPICIOUS: ("s", "yellow"),
    Status.WAITING: ("W", "bold yellow"),
    Status.BLOCKED: ("#", "bold red"),
}
"""From the best to the worst."""
_WORSE = list(MARKS).index


def show_timeline(timeline: Timeline) -> None:
    from rich.text import Text

    out, periods = console(), timeline.periods
    if not periods:
        return
    worst_first = sorted(
        timeline.nodes, key=lambda node: -max(_WORSE(c.status) for c in timeline.nodes[node])
    )
    nodes = sorted(worst_first[:SHOWN], key=_natural)
    taken = max(4, *map(len, nodes)) + max(5, *map(len, periods)) + 26
    step = math.ceil(len(periods) / max(10, out.width - taken))
    rows = []
    for node in nodes:
        changes = timeline.nodes[node]
        status = changes[-1].status
        rows.append(
            (node, _strip(changes, len(periods), step), Text(status, MARKS[status][1]), changes[-1].period)
        )
    title = printable(f"Node status in periods {periods[0]} to {periods[-1]}")
    out.print(title, style="bold", soft_wrap=True)
    out.print(table(["Node", "Over time", "At the end", "Since"], rows))
    legend = "  ".join(f"{mark} {status}" for status, (mark, _) in MARKS.items())
    out.print(legend + (f"  (each mark is the worst of {step:,} periods)" if step > 1 else ""), style="dim")
    if len(worst_first) > SHOWN:
        out.print(f"And {counted(len(worst_first) - SHOWN, 'more node')}: --json has them all.")
    out.print()


def _strip(changes: list[Change], periods: int, step: int) -> Text:
    from rich.text import Text

    cells: list[Status | None] = [None] * math.ceil(periods / step)
    for change, end in zip(changes, [*(later.index for later in changes[1:]), periods], strict=True):
        for cell in range(change.index // step, (end - 1) // step + 1):
            cells[cell] = max(change.status, cells[cell] or Status.TRUSTED, key=_WORSE)
    return Text.assemble(*(MARKS[status] if status else " " for status in cells))


def _natural(name: str) -> str:
    """Sorts node 2 before node 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)
