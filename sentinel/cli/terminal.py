"""Terminal output: results on stdout, everything else on stderr, and input always as plain text."""

from __future__ import annotations

import functools
import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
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


def say(message: str, style: str | None = None) -> None:
    """Progress or a warning, on stderr."""
    console(stderr=True).print("\n".join(map(printable, message.split("\n"))), style=style, soft_wrap=True)


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, default=str))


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


@contextmanager
def progress(activity: str) -> Iterator[Callable[[str], None]]:
    """A spinner, where stderr is a terminal. Yields a function that sets the text beside it."""
    if not sys.stderr.isatty():
        yield lambda detail: None
        return
    from rich.text import Text

    with console(stderr=True).status(Text(activity)) as status:
        yield lambda detail: status.update(Text(f"{activity}: {printable(detail)}"))


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            say(f"Warning: {record.getMessage()}", "yellow")
        else:
            say(record.getMessage())
