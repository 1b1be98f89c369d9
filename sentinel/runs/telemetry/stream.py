"""Reads telemetry that comes a few lines at a time, with the reader of whole tables."""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd
import pyarrow as pa

from sentinel.core.errors import SentinelError
from sentinel.core.failures import Failures
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.runs.telemetry import layouts
from sentinel.tables.read import parse_table

LONGEST_HEADER = 100
STRANGE_ROWS = 5
"""So many rows under no known header are not a title."""
_UNREADABLE = SentinelError, pa.ArrowException, RecursionError, UnicodeError


class TelemetryReader:
    """The header is what stands above the first row: a line of names, ARFF's attributes, or nothing in JSON.

    `score` raises SentinelError for a table that it cannot use. Once there is a header, that only costs
    the lines at fault.
    """

    def __init__(self, host: Host, score: Callable[[pd.DataFrame], pd.DataFrame]) -> None:
        self.skipped = Failures("Reading a line of telemetry")
        self._score = score
        self._extractors = [host.create(Extractor, kind.name) for kind in layouts(host)]
        self._header: list[bytes] = []
        self._columns: list[str] | None = None

    def add(self, lines: Sequence[bytes]) -> Iterator[pd.DataFrame]:
        """The scored rows of these lines."""
        if rows := self.past_header(lines):
            yield from self._rows(rows)

    def past_header(self, lines: Sequence[bytes]) -> Sequence[bytes]:
        """Look for the header, until it is found, and give the lines after it."""
        if self._columns is not None:
            return lines
        for index, line in enumerate(lines):
            self._header.append(line)
            table = _parsed(self._header)
            if table is not None and self._known(table):
                self._score(table.iloc[:0])  # a model for another layout is refused now
                self._columns = list(table.columns)
                del self._header[len(self._header) - len(table) :]
                return lines[index + 1 - len(table) :]
            strange = table is not None and len(table) >= STRANGE_ROWS and not line.startswith((b"%", b"#"))
            if strange or len(self._header) >= LONGEST_HEADER:
                self.finish()
        return []

    def finish(self) -> None:
        """Refuse input that has had no header."""
        if self._columns is None and self._header:
            raise SentinelError(
                f"The input starts with {_excerpt(self._header[0])}, which is no header of node telemetry. "
                "Give UTF-8 lines with their header. For a capture, use `sentinel analyze`."
            )

    def _rows(self, lines: Sequence[bytes]) -> Iterator[pd.DataFrame]:
        try:
            table = parse_table(b"\n".join([*self._header, *lines]))
            # By themselves, lines with a cell too many would pass for a table with row names.
            if self._header and list(table.columns) != self._columns:
                raise SentinelError("its cells do not match the header.")
            rows = self._score(table)
        except _UNREADABLE as error:
            if len(lines) > 1:
                yield from self._rows(lines[: len(lines) // 2])
                yield from self._rows(lines[len(lines) // 2 :])
            elif (header := _parsed(lines)) is not None and header.empty and self._known(header):
                self._header, self._columns = list(lines), list(header.columns)  # the file after a rotation
            else:
                self.skipped.add(f"{_excerpt(lines[0])} is skipped: {error}")
        else:
            yield rows

    def _known(self, table: pd.DataFrame) -> bool:
        return any(extractor.accepts(list(table.columns)) for extractor in self._extractors)


def _parsed(lines: Sequence[bytes]) -> pd.DataFrame | None:
    try:
        return parse_table(b"\n".join(lines))
    except _UNREADABLE:
        return None


def _excerpt(line: bytes) -> str:
    return f'"{line[:80].decode(errors="replace")}"'
