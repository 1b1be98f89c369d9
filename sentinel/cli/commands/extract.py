"""`sentinel extract`"""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from sentinel.accounting import totals
from sentinel.cli.capture_options import Filter, say_counts
from sentinel.cli.terminal import progress
from sentinel.files import refuse_overwrite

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
) -> None:
    """Write one row of features for each connection."""
    from sentinel.background import ahead
    from sentinel.export import connection_rows
    from sentinel.host import Host
    from sentinel.tables.write import row_writer

    refuse_overwrite([output], [*captures])
    host, counts = Host({"capture": {"filter": bpf}}), Counter[str]()
    with row_writer(output, header=layout != "kdd") as write, progress("Extracting") as show:
        for rows in ahead(connection_rows(captures, host, counts, kdd=layout == "kdd")):
            write(rows)
            show(totals(counts))
    say_counts(counts)
