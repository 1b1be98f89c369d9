"""`sentinel extract`"""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from sentinel.cli.capture_options import SOURCE_HELP, Cluster, Filter, say_counts
from sentinel.cli.terminal import progress
from sentinel.core.accounting import totals
from sentinel.core.errors import SentinelError

app = typer.Typer()


@app.command()
def extract(
    captures: Annotated[
        list[Path], typer.Argument(help="Captures, logs or folders of them; - is standard input.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .csv, .tsv or .parquet file; - is standard output.")
    ] = Path("-"),
    format_name: Annotated[
        str,
        typer.Option(
            "--format", metavar="NAME", help="An extractor's published layout, with no header, such as kdd."
        ),
    ] = "sentinel",
    source: Annotated[str | None, typer.Option(metavar="NAME", help=SOURCE_HELP)] = None,
    bpf: Filter = None,
    cluster: Cluster = None,
) -> None:
    """Write one row of features for each connection."""
    from sentinel.host.host import Host
    from sentinel.sources.protection import protect_inputs

    protect_inputs([output], captures)
    layout = None if format_name == "sentinel" else format_name
    if cluster and (layout or source or output == Path("-")):
        raise SentinelError(
            "--cluster writes a folder of Parquet files: name it with -o, with no --format or --source."
        )
    host, counts = Host({"capture": {"filter": bpf}}), Counter[str]()
    with progress("Extracting") as show, ExitStack() as stack:
        if cluster:
            from sentinel.runs.cluster.spread import spread

            steps: Iterator[object] = spread(cluster, captures, host, counts, output)
        else:
            from sentinel.runs.extraction import connection_rows

            parts = connection_rows(captures, host, counts, source, layout)
            from sentinel.tables.write import row_writer

            steps = map(stack.enter_context(row_writer(output, header=not layout)), parts)
        for _ in steps:
            show(totals(counts))
    say_counts(counts)
