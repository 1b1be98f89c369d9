"""`sentinel label`"""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from sentinel.cli.options import Seed
from sentinel.cli.table_options import split_commas, with_table_options
from sentinel.cli.terminal import progress, say
from sentinel.core.console import console
from sentinel.core.errors import SentinelError
from sentinel.core.findings import Verdict
from sentinel.core.text import counted, printable
from sentinel.tables.options import TableOptions

app = typer.Typer()


@app.command()
@with_table_options
def label(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Captures, records from `watch`, or tables.")
    ],
    labels: Annotated[Path, typer.Option(help="The labels file to add to. It is created if need be.")],
    ask: Annotated[int, typer.Option(min=0, max=10_000, help="How many rows to ask about.")] = 10,
    no_input: Annotated[
        bool, typer.Option("--no-input", help="Add the rows with blank labels, to fill in a spreadsheet.")
    ] = False,
    model: Annotated[
        Path | None,
        typer.Option(help="Ask first about this model's alarms. Default for connections: the starter model."),
    ] = None,
    classes: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Classes to offer, before those already in use.")
    ] = None,
    seed: Seed = 0,
    *,
    options: TableOptions,
) -> None:
    """Pick the rows most worth labelling, and ask about them."""
    from sentinel.cli.interview import interview
    from sentinel.host.contracts import Learner
    from sentinel.host.host import Host
    from sentinel.model.classes import verdict_of
    from sentinel.sources.protection import protect_inputs
    from sentinel.tables.labels import LabelsFile
    from sentinel.training.choice_questions import Questions, model_in_use
    from sentinel.training.dataset import gather

    protect_inputs([labels], [*inputs, model])
    if not no_input and not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise SentinelError("There is no terminal to ask in. Add --no-input to fill a sheet instead.")
    host, sheet = Host(), LabelsFile(labels, missing_ok=True)
    with progress("Reading") as show:
        given = labels if sheet.lines else None
        data = gather(inputs, host=host, labels=given, options=options, seed=seed, progress=show)
        in_use = model_in_use(model, data, host)
        questions = Questions(data, host.create(Learner, host.default_learner()), in_use, seed)

    if no_input:
        with progress("Choosing"):
            lines = [question.line(None) for question in questions.choose(ask)] if ask else []
        if added := sheet.add_questions(lines):
            _result(f'Added {counted(added, "line")} to {labels}. Fill in their "label" column.')
        if added < len(lines):
            say(f"{labels} already had {counted(len(lines) - added, 'line')} that this run chose.")
        if len(lines) < ask:
            say("Every other row has a label or a line, or is the same as one that has.")
        return

    known = [*sheet.classes, *questions.classes, *(in_use.classes if in_use else ())]
    if not classes and len(set(known)) < 2:
        known += ["normal", "attack"]
    # The commonest answer keeps the key 1 from one sitting to the next.
    offered = [*split_commas(classes), *sorted(known, key=lambda name: verdict_of(name) != Verdict.TRUSTED)]
    answers = interview(questions, sheet, ask, offered)
    if tally := Counter(filter(None, answers)):
        detail = ", ".join(f"{count} {name}" for name, count in tally.most_common())
        _result(f"Saved {counted(tally.total(), 'label')} in {labels}: {detail}.")
        say("Next: `sentinel train` with the same inputs and --labels.")
    else:
        _result("No label was added.")


def _result(text: str) -> None:
    console().print(printable(text), soft_wrap=True)
