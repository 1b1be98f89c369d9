"""The options of every command that reads tables."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal

import typer

from sentinel.cli.capture_options import SOURCE_HELP
from sentinel.tables.options import DEFAULTS, TableOptions


def _option(kind: Any, flag: str, text: str, metavar: str | None = None) -> Any:
    return Annotated[kind, typer.Option(flag, help=text, metavar=metavar, rich_help_panel="Tables")]


_Names = list[str] | None
_OPTIONS = {
    "label_column": _option(
        str | None, "--label-column", 'The column of labels. Default: "label", "class" or the like.', "NAME"
    ),
    "columns": _option(_Names, "--columns", "The column names of a file with no header.", "A,B"),
    "features": _option(_Names, "--feature", "Learn only these columns. Takes globs.", "A,B"),
    "ignore": _option(_Names, "--ignore", "Never learn these columns. Takes globs.", "A,B"),
    "categorical": _option(_Names, "--categorical", "Learn these columns of numbers as categories.", "A,B"),
    "kdd_classes": _option(bool, "--kdd-classes", "Turn KDD's attack names into its five classes."),
    "decimal": _option(
        Literal["point", "comma"] | None, "--decimal", "The decimal mark, if the file leaves it open."
    ),
    "encoding": _option(str, "--encoding", "The text encoding of tables.", "NAME"),
    "day_starts": _option(
        int | None, "--day-starts", "For times with no AM or PM: 7 puts them in 7:00 to 18:59.", "HOUR"
    ),
    "source": _option(str | None, "--source", SOURCE_HELP + ' "table" reads a log as a plain table.', "NAME"),
}
_LISTS = "columns", "features", "ignore", "categorical"


def split_commas(values: list[str] | None) -> tuple[str, ...]:
    """The items of an option that can be repeated, or given once with commas."""
    return tuple(item.strip() for value in values or () for item in value.split(",") if item.strip())


def with_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's parameter `options: TableOptions` as one flag for each field."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        values = {name: given.pop(name) for name in _OPTIONS}
        values |= {name: split_commas(values[name]) for name in _LISTS}
        command(**given, options=TableOptions(**values))

    own = inspect.signature(command, eval_str=True).parameters
    parameters = [parameter for name, parameter in own.items() if name != "options"] + [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None if name in _LISTS else getattr(DEFAULTS, name),
            annotation=annotation,
        )
        for name, annotation in _OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
