"""Reads a table of any format, known by its content."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from sentinel.core.compression import open_input
from sentinel.core.errors import SentinelError
from sentinel.tables import dialects
from sentinel.tables.clock import on_24_hours
from sentinel.tables.delimited import read_delimited
from sentinel.tables.names import find, key, label_column
from sentinel.tables.options import DEFAULTS, TableOptions
from sentinel.tables.values import typed

log = logging.getLogger(__name__)
PIECE_ROWS = 100_000
_BINARY, _UTF16 = rb"[\x00-\x08\x0e-\x19]", (b"\xff\xfe", b"\xfe\xff")
_UNKNOWN = (
    "it is a binary file, and neither a capture nor in a format that a source reads. See `sentinel plugins`."
)


class Piece(NamedTuple):
    rows: pd.DataFrame
    first: int
    """The number of its first row, from 1."""
    total: int
    """The rows of the whole table."""


def read_table(path: Path | str, options: TableOptions = DEFAULTS) -> pd.DataFrame:
    """The data rows of a table, in order. Columns of numbers are numeric; labels keep their spelling."""
    path = Path(path)
    data = read_bytes(path)
    with reading(path):
        return parse_table(data, options)


def read_pieces(path: Path, options: TableOptions, streamed: Collection[str]) -> Iterator[Piece]:
    """A table whole or, if it is Parquet with all the `streamed` columns, in pieces of bounded size."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path)
    except (OSError, pa.ArrowException):
        file = None
    whole = file is None or options.day_starts is not None or not file.metadata.num_rows
    if file is None or whole or not set(streamed) <= set(file.schema_arrow.names):
        rows = read_table(path, options)
        yield Piece(rows, 1, len(rows))
        return
    first = 1
    with file, reading(path):
        for group in range(file.num_row_groups):  # one call for all groups would keep what it has read
            for batch in file.iter_batches(PIECE_ROWS, [group]):
                yield Piece(_from_arrow(batch), first, file.metadata.num_rows)
                first += len(batch)


def alike(paths: Sequence[Path]) -> bool:
    """Whether the tables are known, without reading them, to have the same columns of the same types."""
    import pyarrow.parquet

    try:
        return (
            len(paths) < 2
            or len({pyarrow.parquet.read_schema(path).remove_metadata() for path in paths}) == 1
        )
    except (OSError, pa.ArrowException):
        return False


def parse_table(data: bytes, options: TableOptions = DEFAULTS) -> pd.DataFrame:
    """As `read_table`, from uncompressed bytes. An error gives only its cause."""
    rows = _read_parquet(data) if data.startswith(b"PAR1") else _read_text(data, options)
    if options.day_starts is not None:
        if not 0 <= options.day_starts <= 23:
            raise SentinelError("--day-starts takes an hour from 0 to 23.")
        if time := find(rows.columns, "ts"):
            rows[time] = on_24_hours(rows[time], options.day_starts)
    return rows


def _read_text(data: bytes, options: TableOptions) -> pd.DataFrame:
    names, columns = _read_cells(decode(data, options.encoding), options)
    if names is None:
        names = _unique([""] * len(columns))
        log.info("The table has no header, so its columns are column1 to column%d.", len(columns))
    cells = {
        unique: column
        for name, unique, column in zip(names, _unique(names), columns, strict=True)
        if name or any(cell and cell.strip() for cell in column.unique().to_pylist())
    }
    # Labels and nodes are names: "007" is not 7.
    keep = [
        label_column(list(cells), options.label_column),
        *(n for n in cells if key(n) in ("node", "nodeid")),
    ]
    frame: pd.DataFrame = pa.table(typed(cells, keep, options.decimal)).to_pandas(split_blocks=True)
    return frame


def read_bytes(path: Path) -> bytes:
    try:
        with open_input(path) as stream:
            return stream.read()
    except SentinelError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise SentinelError(
            f"Cannot read {path}: it is damaged, too large or cut short ({error})."
        ) from error


def decode(data: bytes, encoding: str) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SentinelError("it is a workbook or an archive. Save the table in it as CSV.")
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        if re.search(_BINARY, data[:4096]) and not data.startswith(_UTF16):
            raise SentinelError(_UNKNOWN) from error
        raise SentinelError(
            f"it is not text in the {encoding} encoding ({error}). "
            "Save it as UTF-8, or name a table's encoding with --encoding."
        ) from error


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put the file's name before a cause that was found inside it."""
    try:
        yield
    except (SentinelError, pa.ArrowException, OSError, RecursionError, UnicodeError) as error:
        raise SentinelError(f"Cannot read {path}: {error}") from error


def _read_cells(text: str, options: TableOptions) -> tuple[list[str] | None, list[Any]]:
    if "\n" not in text.rstrip():  # lines end in a lone CR
        text = text.replace("\r", "\n")
    if dialects.ARFF.match(text):
        return dialects.read_arff(text)
    if dialects.ZEEK.match(text):
        return dialects.read_zeek(text)
    if dialects.JSON.match(text):
        return dialects.read_json(text)
    if text.count("\0", 0, 200) > 20:
        spaced = "\0" * 2 not in text[:200]  # UTF-16 without its mark
        raise SentinelError(
            "it is not text in the UTF-8 encoding. Name its own with --encoding." if spaced else _UNKNOWN
        )
    return read_delimited(text, options.columns)


def _read_parquet(data: bytes) -> pd.DataFrame:
    import pyarrow.parquet

    return _from_arrow(pyarrow.parquet.ParquetFile(pa.BufferReader(data)).read())


def _from_arrow(table: Any) -> pd.DataFrame:
    columns = [
        column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column for column in table.columns
    ]
    frame: pd.DataFrame = pa.table(columns, names=_unique(table.schema.names)).to_pandas(split_blocks=True)
    return frame


def _unique(names: Sequence[str]) -> list[str]:
    """A name for every column. A repeated one gets ".1", as pandas would have saved it."""
    seen: Counter[str] = Counter()
    result = []
    for position, name in enumerate(names, 1):
        name = unique = name.strip() or f"column{position}"
        while unique in result:
            seen[name] += 1
            unique = f"{name}.{seen[name]}"
        result.append(unique)
    return result
