"""What the commands that read captures share."""

from collections.abc import Mapping
from typing import Annotated

import typer

from sentinel.cli.terminal import say
from sentinel.core.accounting import remarks, totals

SOURCE_HELP = "Read the input with this source plugin, and not with the one that recognises it."

Filter = Annotated[
    str | None,
    typer.Option("--filter", metavar="BPF", help='Read only these packets, such as "tcp port 22".'),
]
Cluster = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help='Spread the work over a Dask scheduler; "local" starts one. Rows go to a folder.',
    ),
]


def say_counts(counts: Mapping[str, int]) -> None:
    if "connections" in counts:
        say(f"Read {totals(counts)}.")
    for line in remarks(counts):
        say(line, "yellow")
