"""Rich's console and tables, set up so that input is always shown as plain text."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from sentinel.core.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table


@functools.cache
def console(stderr: bool = False) -> Console:
    from rich.console import Console

    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=160 if piped else None)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> Table:
    """A table whose cells are shown as they are. A Rich `Text` keeps its style; a tuple is several lines."""
    from rich import box
    from rich.table import Column, Table
    from rich.text import Text

    def cell(value: object) -> Text:
        if isinstance(value, Text):
            return value
        return Text("\n".join(map(printable, value if isinstance(value, tuple) else [value])))

    columns = [Column(cell(header), overflow="fold") for header in headers]
    result = Table(*columns, title=title and cell(title), title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        result.add_row(*map(cell, row))
    return result
