"""Tables as users bring them: CSV, TSV, ARFF, Parquet, JSON lines and Zeek logs."""

from typing import TYPE_CHECKING, Any

from sentinel.tables.options import TableOptions

if TYPE_CHECKING:
    from sentinel.tables.read import read_table

__all__ = ["TableOptions", "read_table"]


def __getattr__(name: str) -> Any:
    if name != "read_table":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from sentinel.tables.read import read_table  # pandas is too slow an import for `--help`

    return read_table
