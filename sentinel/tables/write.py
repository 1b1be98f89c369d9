"""Writing rows as CSV or Parquet, a batch at a time."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sentinel.core.compression import COMPRESSIONS, open_output
from sentinel.core.errors import SentinelError
from sentinel.core.files import atomic_output
from sentinel.tables.lines import csv_lines

if TYPE_CHECKING:
    import pandas as pd

STDOUT = Path("-")
PARQUET = ".parquet", ".pq"
OTHER_FORMATS = ".json", ".jsonl", ".xlsx", ".xls", ".arff", ".pcap", ".pcapng", ".zip"


@contextmanager
def row_writer(path: Path, header: bool = True) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Gives a function that appends a frame. The file appears, whole, when the block ends without an error.

    The name decides the format: `.parquet`; `.tsv`; else CSV. A further `.gz`, `.zst` or `.xz` compresses.
    """
    packing = path.suffix if path.suffix.lower() in COMPRESSIONS else ""
    kind = Path(path.name.removesuffix(packing)).suffix.lower()
    if kind in OTHER_FORMATS or (packing and kind in PARQUET):
        raise SentinelError(f"Cannot write rows as {kind}{packing}. Name the file .csv, .tsv or .parquet.")
    with ExitStack() as stack:
        scratch = None if path == STDOUT else stack.enter_context(atomic_output(path))
        if kind in PARQUET:
            writer: _Parquet | _Csv = stack.enter_context(_Parquet(scratch))
        else:
            file = stack.enter_context(open_output(scratch)) if scratch else sys.stdout.buffer
            writer = _Csv(file, "\t" if kind == ".tsv" else ",", header)
        yield lambda frame: writer.write(_as_table(frame))


def _as_table(frame: pd.DataFrame) -> Any:
    return pa.table(
        [_as_array(column.array) for _, column in frame.items()], names=list(map(str, frame.columns))
    )


def _as_array(values: Any) -> Any:
    if hasattr(values, "categories"):
        codes = pa.array(values.codes, mask=values.codes < 0)
        return pa.DictionaryArray.from_arrays(codes, pa.array(values.categories.tolist()))
    try:
        return pa.array(values if hasattr(values, "__arrow_array__") else values.to_numpy(), from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # text mixed with numbers
        return pa.array(values.astype("str"), from_pandas=True)


class _Csv:
    def __init__(self, file: Any, delimiter: str, header: bool) -> None:
        self._file, self._delimiter, self._header = file, delimiter, header

    def write(self, table: Any) -> None:
        if self._header:
            self._header = False
            self.write(pa.table([[name] for name in table.column_names], names=table.column_names))
        self._file.write(csv_lines(table, self._delimiter))


class _Parquet(ExitStack):
    def __init__(self, path: Path | None) -> None:
        super().__init__()
        self._path = path
        self._writer: Any = None

    def write(self, table: Any) -> None:
        from pyarrow.parquet import ParquetWriter

        if self._writer is None:
            self._writer = self.enter_context(ParquetWriter(self._path, table.schema))
        try:
            self._writer.write_table(table.cast(self._writer.schema))
        except (pa.ArrowException, ValueError) as error:
            raise SentinelError(f"Rows of different shapes cannot share a Parquet file: {error}") from error
