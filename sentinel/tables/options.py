"""What a user can say about a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class TableOptions:
    """Columns are named in any letter case. `features`, `ignore` and `categorical` also take globs."""

    label_column: str | None = None
    """By default, a column with a usual name such as "label" or "class"."""
    columns: Sequence[str] = ()
    """The names of the columns of a file that has no header."""
    features: Sequence[str] = ()
    """Learn only these."""
    ignore: Sequence[str] = ()
    """Never learn these."""
    categorical: Sequence[str] = ()
    """Learn these as categories, although they hold numbers."""
    kdd_classes: bool = False
    """Turn KDD's attack names into its five classes."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, for a file that leaves it open."""
    encoding: str = "utf-8"
    day_starts: int | None = None
    """For times on a 12-hour clock with no AM or PM: the first of the twelve hours that they lie in."""
    source: str | None = None
    """The source plugin that reads the files, or "table" to read a log as a plain table."""


DEFAULTS = TableOptions()
