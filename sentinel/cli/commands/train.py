"""`sentinel train`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentinel.cli.options import AsJson, LabelsPath, Seed, Verdicts, learner_settings, pairs
from sentinel.cli.table_options import with_table_options
from sentinel.cli.terminal import print_json, progress
from sentinel.core.console import console, table
from sentinel.core.files import atomic_output
from sentinel.core.text import counted, printable
from sentinel.tables.options import TableOptions

if TYPE_CHECKING:
    from sentinel.model.manifest import Manifest

app = typer.Typer()
_STOPS = {
    "all_labeled": "every row has a label",
    "no_change": "another round would change nothing",
    "max_iter": "it has run its last round",
}


@app.command()
@with_table_options
def train(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Captures or tables.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    labels: LabelsPath = None,
    learner: Annotated[
        str | None, typer.Option(help="Another than the default: `sentinel plugins` lists them.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of the learner.")
    ] = None,
    verdicts: Verdicts = None,
    seed: Seed = 0,
    seeds: Annotated[bool, typer.Option(help="Add the starter model's labelled rows to connections.")] = True,
    baseline: Annotated[bool, typer.Option(help="Also fit with labels only, to compare with.")] = True,
    novelty_budget: Annotated[
        float | None,
        typer.Option(min=0, max=0.5, help="The share of trusted traffic that may count as novel. 0: none."),
    ] = None,
    max_rows: Annotated[
        int | None,
        typer.Option(min=100, help="Distinct unlabelled connection rows to sample. Default: 200,000."),
    ] = None,
    as_json: AsJson = False,
    *,
    options: TableOptions,
) -> None:
    """Train a model on labelled and unlabelled rows."""
    from sentinel.host.contracts import Learner
    from sentinel.host.host import Host
    from sentinel.sources.protection import protect_inputs
    from sentinel.training import training
    from sentinel.training.dataset import LIMIT

    protect_inputs([output], [*inputs, labels])
    host = Host()
    # Claimed first: an output that cannot be written should not cost a training run.
    with atomic_output(output) as scratch, progress("Training") as show:
        model = training.train(
            inputs,
            host=host,
            labels=labels,
            learner=learner,
            settings=learner_settings(settings),
            seed=seed,
            options=options,
            verdicts=pairs(verdicts, "--verdict"),
            seeds=seeds,
            baseline=baseline,
            novelty_budget=novelty_budget,
            limit=max_rows or LIMIT,
            progress=show,
        )
        model.save(scratch)
    if as_json:
        print_json(
            model.manifest.model_dump(mode="json", exclude={"novelty_features"})
            | {"features": model.features}
        )
    else:
        stops = _STOPS | dict(host.classes(Learner)[model.manifest.learner].stop_reasons)
        _report(model.manifest, output, baseline, stops)


def _report(manifest: Manifest, output: Path, baseline: bool, stops: dict[str, str]) -> None:
    seeded = any(use.seeds for use in manifest.classes)
    rows = [
        [
            use.name,
            use.verdict or "none",
            f"{use.labels:,}",
            *[f"{use.seeds:,}"] * seeded,
            f"{use.pseudo_labels:,}",
        ]
        for use in manifest.classes
    ]
    console().print(table(["Class", "Verdict", "Labels", *["Seeds"] * seeded, "Pseudo-labels"], rows))
    lines = [
        f'Trained "{manifest.learner}" on {counted(len(manifest.features), "feature")}, with '
        f"{counted(manifest.unlabelled, 'unlabelled row')}."
    ]
    if manifest.stopped:
        lines.append(f"Learning stopped: {stops.get(manifest.stopped, manifest.stopped)}.")
    if seeded:
        lines.append("Seeds are the starter's labelled rows. Yours outrank them.")
    if estimate := manifest.baseline:
        lines.append(
            f"With labels only: accuracy {estimate.accuracy:.1%}, macro F1 {estimate.f1:.3f}, "
            f"cross-validated on {counted(estimate.rows, 'distinct labelled row')}."
        )
    elif baseline:
        lines.append("With labels only: there are too few labels to tell.")
    for line in *lines, f"Wrote {output}.":
        console().print(printable(line), soft_wrap=True)
