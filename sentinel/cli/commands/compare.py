"""`sentinel compare`"""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from sentinel.cli.options import AsJson, LabelsPath, Seed, Verdicts, figure, learner_settings, pairs
from sentinel.cli.table_options import split_commas, with_table_options
from sentinel.cli.terminal import print_json, progress
from sentinel.core.console import console, table
from sentinel.core.errors import SentinelError
from sentinel.core.text import counted
from sentinel.tables.options import TableOptions

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer()
_SHOWN = "accuracy", "f1", "detection_rate", "false_alarm_rate"


@app.command()
@with_table_options
def compare(
    path: Annotated[Path, typer.Argument(metavar="TABLE", help="A table whose rows have labels.")],
    learners: Annotated[list[str], typer.Option(metavar="A,B", help="The learners to compare.")],
    budget: Annotated[str, typer.Option(metavar="N", help="How many labels they see: 150, or 3%.")],
    runs: Annotated[int, typer.Option(min=1, help="How many times to draw the labels.")] = 5,
    seed: Seed = 0,
    split: Annotated[
        Literal["distinct", "unseen", "unlabelled"],
        typer.Option(
            help="The test rows. distinct: a held-out quarter, with all copies of a row on one side. "
            "unseen: the unlabelled rows that copy no labelled one. unlabelled: all of them."
        ),
    ] = "distinct",
    test: Annotated[Path | None, typer.Option(help="Test on this table instead.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="LEARNER.NAME=VALUE", help="A learner's setting.")
    ] = None,
    labels: LabelsPath = None,
    verdicts: Verdicts = None,
    as_json: AsJson = False,
    *,
    options: TableOptions,
) -> None:
    """Compare learners on the same few labels, each beside itself with labels only."""
    from sentinel.training import comparison

    with progress("Comparing") as show:
        results = comparison.compare(
            path,
            _choices(split_commas(learners), learner_settings(settings)),
            budget=_budget(budget),
            options=options,
            labels=labels,
            verdicts=pairs(verdicts, "--verdict"),
            seeds=range(seed, seed + runs),
            split=split,
            test=test,
            progress=show,
        )
    if as_json:
        print_json(json.loads(results.to_json(orient="records")))
    else:
        _report(results, runs)


def _budget(text: str) -> float:
    if text.isdecimal():
        return int(text)
    if re.fullmatch(r"\d+(\.\d+)? ?%", text):
        return float(text[:-1]) / 100
    raise SentinelError(f'--budget takes a count such as 150 or a share such as 3%, not "{text}".')


def _choices(names: tuple[str, ...], settings: dict[str, Any]) -> dict[str, tuple[str, dict[str, Any]]]:
    if not names:
        raise SentinelError("--learners names no learner. `sentinel plugins` lists them.")
    choices: dict[str, tuple[str, dict[str, Any]]] = {name: (name, {}) for name in names}
    for key, value in settings.items():
        learner, _, setting = key.partition(".")
        if learner not in choices:
            raise SentinelError(f'--set "{key}" must start with one of the learners, like {names[0]}.{key}.')
        choices[learner][1][setting] = value
    return choices


def _report(results: pd.DataFrame, runs: int) -> None:
    from sentinel.training.metrics import HEADLINES

    shown = [name for name in _SHOWN if results[name].notna().any()]
    rows = [
        [
            f"{learner}, labels only" if labels_only else learner,
            *(f"{figure(name, run[name].mean())} ± {figure(name, run[name].std(ddof=0))}" for name in shown),
            f"{run['pseudo_labels'].mean():,.0f}",
        ]
        for (learner, labels_only), run in results.groupby(["learner", "labels_only"], sort=False)
    ]
    console().print(table(["Learner", *(HEADLINES[name] for name in shown), "Pseudo-labels"], rows))
    console().print(
        f"Mean ± standard deviation over {counted(runs, 'run')}, with {results['labels'].mean():,.0f} labels "
        f"and {results['test_rows'].mean():,.0f} test rows. --json has every metric of every run.",
        soft_wrap=True,
    )
