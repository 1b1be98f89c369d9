"""`sentinel analyze`"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from sentinel.cli.capture_options import Cluster, Filter, say_counts
from sentinel.cli.incident_view import show, show_json
from sentinel.cli.table_options import with_table_options
from sentinel.cli.terminal import progress
from sentinel.core.accounting import totals
from sentinel.core.files import atomic_output
from sentinel.tables.options import DEFAULTS, TableOptions

app = typer.Typer()


def run_analysis(
    inputs: Annotated[
        list[Path],
        typer.Argument(help="Captures, logs, tables or folders of them; - is a capture on standard input."),
    ],
    model: Annotated[
        Path | None, typer.Option(help="A model from `train`. Default: the starter model.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(help="Self-train on the input with these labels first.")
    ] = None,
    eve: Annotated[Path | None, typer.Option(help="Write the alerts as Suricata EVE JSON lines.")] = None,
    records: Annotated[
        Path | None, typer.Option(help="Write every row with its class: .csv or .parquet.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write a self-contained HTML page.")] = None,
    bpf: Filter = None,
    cluster: Cluster = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    options: TableOptions = DEFAULTS,
) -> None:
    """Find incidents in captures, logs or tables. Never blocks."""
    from sentinel.host.host import Host
    from sentinel.runs.analysis.analyze import analyze
    from sentinel.sources.protection import protect_inputs
    from sentinel.tables.write import row_writer

    protect_inputs([eve, records, report], [*inputs, model, labels])
    with ExitStack() as stack:
        page = None
        if report:
            from sentinel.report.analysis import Report

            scratch = stack.enter_context(atomic_output(report))
            page = Report(inputs, model, labels, bpf)
            stack.enter_context(page.noting_warnings())
        host = Host({"capture": {"filter": bpf}})
        status = stack.enter_context(progress("Analyzing"))
        analysis = analyze(
            inputs,
            model=model,
            labels=labels,
            host=host,
            options=options,
            eve=eve,
            records=stack.enter_context(row_writer(records)) if records and not cluster else None,
            watcher=page.traffic if page else None,
            cluster=cluster,
            parts=records if cluster else None,
            progress=lambda so_far: status(totals(so_far.counts)),
        )
        if page:
            page.write(scratch, analysis, host)
    say_counts(analysis.counts)
    (show_json if as_json else show)(analysis)


app.command("analyze")(with_table_options(run_analysis))
