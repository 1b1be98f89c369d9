"""`sentinel evaluate`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from sentinel.cli.options import AsJson, LabelsPath, figure
from sentinel.cli.table_options import with_table_options
from sentinel.cli.terminal import print_json, progress
from sentinel.core.console import console, table
from sentinel.core.files import atomic_output
from sentinel.core.text import counted
from sentinel.tables.options import TableOptions

app = typer.Typer()
_WIDEST_MATRIX = 10


@app.command()
@with_table_options
def evaluate(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Captures or tables.")],
    labels: LabelsPath = None,
    report: Annotated[
        Path | None, typer.Option(help="Write an HTML page, with ROC and other curves.")
    ] = None,
    as_json: AsJson = False,
    *,
    options: TableOptions,
) -> None:
    """Measure a model on labelled rows, beside the same learner with labels only."""
    from sentinel.host.host import Host
    from sentinel.model.model import Model
    from sentinel.sources.protection import protect_inputs
    from sentinel.training import evaluation

    protect_inputs([report], [model, *inputs, labels])
    host = Host()
    with progress("Evaluating"):
        scored = evaluation.score(Model.load(model, host), inputs, host, labels, options)
        result = scored.figures()
        if report:
            from sentinel.report.evaluation import write_evaluation

            with atomic_output(report) as scratch:
                write_evaluation(scratch, scored, result, model, inputs, figure)
    if as_json:
        print_json(result)
    else:
        _report(result)


def _report(result: dict[str, Any]) -> None:
    from sentinel.training.metrics import HEADLINES

    show = console().print
    columns = {"Model": result} | ({"Labels only": result["labels_only"]} if result["labels_only"] else {})
    rows = [
        [title, *(figure(name, side[name]) for side in columns.values())] for name, title in HEADLINES.items()
    ]
    show(table(["", *columns], rows))
    rates = "precision", "recall", "f1"
    rows = [
        [name, f"{each['rows']:,}", *(figure(rate, each[rate]) for rate in rates)]
        for name, each in result["classes"].items()
    ]
    show(table(["Class", "Rows", *(HEADLINES[rate] for rate in rates)], rows))
    names = list(result["classes"])
    matrix = dict(zip(names, result["confusion"], strict=True))
    if len(names) <= _WIDEST_MATRIX:
        show(
            table(["True \\ predicted", *names], [[n, *(f"{c:,}" for c in row)] for n, row in matrix.items()])
        )
    else:
        cells = [[n, names[i], f"{c:,}"] for n, row in matrix.items() for i, c in enumerate(row) if c]
        show(table(["True", "Predicted", "Rows"], cells))
    summary = f"Scored {counted(result['rows'], 'labelled row')}."
    if result["rows_in_training"] is None:
        summary += " The model was trained with --no-baseline, so it keeps no record of its training rows."
    else:
        summary += (
            f" {result['rows_in_training']:,} also occurred in training, "
            f"{result['rows_labelled_in_training']:,} of them with a label."
        )
    show(summary, soft_wrap=True)
