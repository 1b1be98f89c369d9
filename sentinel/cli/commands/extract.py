"""`sentinel extract`"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from sentinel.cli.capture_options import Cluster, Filter, say_counts
from sentinel.cli.terminal import progress
from sentinel.core.accounting import totals
from sentinel.core.errors import SentinelError

app = typer.Typer()


@app.command()
def extract(
    captures: Annotated[list[Path], typer.Argument(help="Captures or folders of them; - is standard input.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .csv, .tsv or .parquet file; - is standard output.")
    ] = Path("-"),
    layout: Annotated[
        Literal["sentinel", "kdd"],
        typer.Option("--format", help="kdd: the classic 41 columns with no header, as KDD tools expect."),
    ] = "sentinel",
    bpf: Filter = None,
    cluster: Cluster = None,
) -> None:
    """Write one row of features for each connection."""
    from sentinel.host.host import Host
    from sentinel.sources.protection import protect_inputs

    protect_inputs([output], captures)
    if cluster and (layout == "kdd" or output == Path("-")):
        raise SentinelError(
            "--cluster writes a folder of Parquet files: name it with -o, and leave out --format."
        )
    host, counts = Host({"capture": {"filter": bpf}}), Counter[str]()
    with progress("Extracting") as show:
        if cluster:
            from sentinel.runs.cluster.spread import spread

            steps: Iterator[object] = spread(cluster, captures, host, counts, output)
        else:
            from sentinel.sources.packets import track_captures

            tracked = track_captures(captures, host, counts)
            from sentinel.features.export import write_rows

            steps = write_rows(tracked, host, output, kdd=layout == "kdd")
        for _ in steps:
            show(totals(counts))
    say_counts(counts)
