"""Asks about rows in a terminal, one key for each answer."""

import string
from collections.abc import Sequence

import typer
from rich.text import Text

from sentinel.cli.terminal import progress, say
from sentinel.core.console import console, table
from sentinel.core.text import counted, printable
from sentinel.model.classes import class_key
from sentinel.tables.content import shown
from sentinel.tables.labels import LabelsFile
from sentinel.tables.values import as_label
from sentinel.training.choice_questions import Question, Questions

_ROUND = 5
"""Questions between two fits: each fit makes the next questions better, and takes a moment."""
_COMMANDS = {"n": "new class", "s": "skip", "u": "undo", "q": "quit"}
_KEYS = [key for key in "123456789" + string.ascii_lowercase if key not in _COMMANDS]


def interview(
    questions: Questions, labels: LabelsFile, count: int, classes: Sequence[str]
) -> list[str | None]:
    """Ask up to `count` questions, saving each answer at once. Returns the answers; None is a skip."""
    known = _distinct(classes)
    waiting: list[Question] = []
    answered: list[tuple[Question, str | None]] = []
    try:
        while True:
            if not waiting and len(answered) < count:
                with progress("Choosing"):
                    waiting = questions.choose(min(_ROUND, count - len(answered)))
            if not waiting and not answered:
                say("There is nothing to ask about.")
                break
            # The last answer can be a slip too, so the end waits for a key.
            done = not waiting or len(answered) == count
            if not done:
                _show(waiting[0], f"{len(answered) + 1} of {count}", questions.meanings)
            key = _last_key() if done else _key(dict(zip(_KEYS, known, strict=False)), bool(answered))
            if key == "q":
                break
            if key == "u":
                labels.undo()
                waiting.insert(0, answered.pop()[0])
                questions.forget(waiting[0])
                say("Took back the last answer.", "yellow")
                continue
            label = None if key == "s" else _new_class(known) if key == "n" else known[_KEYS.index(key)]
            if label is None and key == "n":
                continue
            labels.append([waiting[0].line(label)])
            questions.answer(waiting[0], label)
            answered.append((waiting.pop(0), label))
            say(f"Saved: {label}" if label else "Skipped.", "green")
    except (KeyboardInterrupt, EOFError, typer.Abort):
        say("")
    return [label for _, label in answered]


def _distinct(names: Sequence[str]) -> list[str]:
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(class_key(name), name)
    return list(spellings.values())


def _show(question: Question, place: str, meanings: dict[str, str]) -> None:
    screen = console(stderr=True)
    screen.line()
    screen.rule(Text(place), align="left", style="dim")
    say(question.heading, "bold")
    screen.print(printable(question.summary))
    if question.unusual:
        explained = any(driver.feature in meanings for driver in question.unusual)
        rows = [
            [name, shown(value), shown(usual), *[meanings.get(name, "").replace("`", "")] * explained]
            for name, value, usual in question.unusual
        ]
        screen.print(table(["Stands out", "Here", "Usually", *["Meaning"] * explained], rows))
    else:
        say("Nothing about it stands out.")
    like = (
        f"Like it: about {counted(question.alike, 'other row')}." if question.alike else "No row is like it."
    )
    guess = f" Best guess: {question.guess}." if question.guess else ""
    screen.print(printable(f"{like} Asked because {question.why}.{guess}"))


def _key(classes: dict[str, str], can_undo: bool) -> str:
    commands = {key: name for key, name in _COMMANDS.items() if can_undo or key != "u"}
    for offer in classes, commands:
        parts = [
            Text.assemble((f"[{key}]", "bold cyan"), "\xa0", printable(name)) for key, name in offer.items()
        ]
        console(stderr=True).print(Text("  ").join(parts))
    while (key := _pressed()) not in classes | commands:
        pass
    return key


def _last_key() -> str:
    say("That was the last. [u] undo, any other key to finish", "bold")
    return "u" if _pressed() == "u" else "q"


def _pressed() -> str:
    if not (key := typer.getchar()):  # the terminal has gone
        raise EOFError
    return key.lower()


def _new_class(known: list[str]) -> str | None:
    """A class by name, which joins `known`. None if the user typed none."""
    name = as_label(typer.prompt("Class (blank to go back)", "", show_default=False, err=True))
    if name is None:
        return None
    known[:] = _distinct([*known, name])
    return next(one for one in known if class_key(one) == class_key(name))
