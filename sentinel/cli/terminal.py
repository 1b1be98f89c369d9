"""Terminal output: results on stdout, everything else on stderr, and input always as plain text."""

from __future__ import annotations

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sentinel.core.console import console
from sentinel.core.text import printable


def say(message: str, style: str | None = None) -> None:
    """Progress or a warning, on stderr."""
    console(stderr=True).print("\n".join(map(printable, message.split("\n"))), style=style, soft_wrap=True)


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, default=str))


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
