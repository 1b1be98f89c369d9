"""CSV and its relatives: finding the separator and the header, and splitting the cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sentinel.core.errors import SentinelError
from sentinel.tables.names import LABELS, key
from sentinel.tables.published import names_by_shape
from sentinel.tables.values import is_gap, is_number

SEPARATORS = "\t;,|"
_LOOKED_AT = 200
_HEADINGS = set(LABELS) - {"attack"}
"""Words that mark a header. "attack" may as well be a row's label."""


@dataclass(frozen=True)
class Record:
    cells: list[str]
    line: int
    """Where it starts, from 1."""
    start: int
    end: int
    """Its place in the text."""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def records(text: str, separator: str) -> Iterator[Record]:
    """The rows that hold anything, for a short text."""
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    start, line = 0, 1
    try:
        for cells in reader:
            record = Record([cell.strip() for cell in cells], line, start, stream.tell())
            start, line = record.end, reader.line_num + 1
            if record.filled:
                yield record
    except csv.Error as error:
        raise SentinelError(f"line {line} is not a row of a table ({error}). Check its quotes.") from error


def read_delimited(text: str, names: Sequence[str]) -> tuple[list[str] | None, list[Any]]:
    """The column names, if the file or its shape tells them, and the columns as Arrow text."""
    separator, rows = max((_candidate(text[:1_000_000], mark) for mark in SEPARATORS), key=_regularity)
    if not rows:
        raise SentinelError("it is empty.")
    width = _usual_width(rows)
    if width == 1 and len({len(row.cells[0].split()) for row in rows}) == 1 and " " in rows[0].cells[0]:
        raise SentinelError("its cells are set apart by spaces. Use commas, semicolons, tabs or bars.")
    first, *rest = rows[_top(rows, width) :]
    rows = [first, *(row for row in rest if not row.cells[0].startswith("# "))]
    header: list[str] | None = first.cells
    if _is_data(first, rows[1:]):
        header, start, line = names_by_shape(first.cells), first.start, first.line
    else:
        _refuse_second_header(rows)
        start, line = first.end, first.line + 1
        if len(first.cells) == width - 1 and any(
            row.cells[-1] for row in rows[1:] if len(row.cells) == width
        ):
            header = ["", *first.cells]  # R leaves its row names without a heading
    if names:
        if len(names) != len(header or first.cells):
            raise SentinelError(
                f"it has {len(header or first.cells)} columns, and --columns names {len(names)}."
            )
        header = list(names)
    columns = split(text[start:], separator, width, line)
    if header:
        # A separator at the end of the header alone, or of the rows alone.
        header = [*header, *[""] * (width - len(header))]
        if any(header[width:]):
            raise SentinelError(f"its header names {len(header)} columns, and its rows have {width}.")
        header = header[:width]
    return header, _without_extras(columns, first.cells if start == first.end else None)


def split(body: str, separator: str, width: int, line: int, quote: str | bool = '"') -> list[Any]:
    """The columns of a text that starts at `line` of its file. Comment lines are passed over."""
    if not body.strip():
        return [pa.array([], pa.string())] * width
    if quote and f"{separator} {quote}" in body:  # Arrow sees a quote only right after the separator
        body = re.sub(f"({quote}[^{quote}]*{quote})|(?<=[{separator}]) +(?={quote})", r"\1", body)
    ragged = []

    def misfit(row: Any) -> str:
        if row.text.strip(separator + ' \t"\x1a') and not row.text.lstrip().startswith(("#", "%", "```")):
            ragged.append(row)
            return "error"
        return "skip"

    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer((body + "\n").encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 22),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=quote, newlines_in_values=True, invalid_row_handler=misfit
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise
        row = ragged[0]
        place = re.search(rf"(?<![^\r\n]){re.escape(row.text)}(?![^\r\n])", body)
        line += len(body[: place.start() if place else 0].splitlines())
        raise SentinelError(
            f"line {line} has {row.actual_columns} cells where the others have {width}: "
            f'"{row.text[:60]}". Correct or remove it.'
        ) from error
    # A quote that is never closed in the last column takes all later rows into its cell.
    last = table.column(width - 1)
    if len(last) and last[-1].as_py().endswith("\n") and not body.rstrip().endswith(str(quote)):
        raise SentinelError(f'a quote is never closed at "{last[-1].as_py()[:40].splitlines()[0]}".')
    return list(table.columns)


def _candidate(text: str, separator: str) -> tuple[str, list[Record]]:
    rows = islice(records(text, separator), _LOOKED_AT)
    return separator, [row for row in rows if not row.cells[0].startswith(("```", "sep="))]


def _usual_width(rows: list[Record]) -> int:
    """The width that covers most cells, so that a few title lines do not outvote a short table."""
    votes = Counter(len(row.cells) for row in rows[1:] or rows)
    return max(votes, key=lambda width: (votes[width] * (width - 1), width))


def _regularity(candidate: tuple[str, list[Record]]) -> tuple[int, int]:
    rows = candidate[1]
    width = _usual_width(rows) if rows else 0
    return sum(len(row.cells) == width for row in rows) if width > 1 else 0, width


def _top(rows: list[Record], width: int) -> int:
    """Where the table starts, below titles, export details and group names."""
    fullest = max(row.filled for row in rows if len(row.cells) == width or row is rows[0])
    for index, row in enumerate(rows):
        if len(row.cells) < width - 1:
            continue
        below = rows[index + 1] if index + 1 < len(rows) else row
        fuller = below.filled > row.filled or (below.filled == row.filled and row.cells[0].startswith("#"))
        outdone = fuller and not any(map(is_number, below.cells))
        if _names_label(row) and not (outdone and _names_label(below)):
            return index
        if len(row.cells) == width and _numbers_line_up(row, rows[index + 1 :]):
            return index  # a row of data, however many gaps it has
        if row.filled > fullest / 2 and not outdone:
            return index
    return 0


def _names_label(row: Record) -> bool:
    return row.filled > 1 and any(key(cell) in _HEADINGS for cell in row.cells)


def _numeric(rows: list[Record], width: int) -> list[int]:
    """The columns in which these rows have numbers only."""
    columns = zip(*(row.cells[:width] for row in rows if len(row.cells) >= width), strict=True)
    present = ([cell for cell in column if not is_gap(cell)] for column in columns)
    return [index for index, cells in enumerate(present) if cells and all(map(is_number, cells))]


def _numbers_line_up(first: Record, rest: list[Record]) -> bool | None:
    """Whether this row has numbers where the rest do, or None if they have none."""
    numeric = _numeric(rest[:20] or [first], len(first.cells))
    cells = [first.cells[index] for index in numeric if not is_gap(first.cells[index])]
    return sum(map(is_number, cells)) > len(cells) / 2 if numeric else None


def _is_data(first: Record, rest: list[Record]) -> bool:
    if first.cells[-1].lower() in _HEADINGS or first.cells == list(map(str, range(len(first.cells)))):
        return False
    if (lined_up := _numbers_line_up(first, rest)) is not None:
        return lined_up
    others = [row.cells for row in rest if len(row.cells) == len(first.cells) and row.cells != first.cells]
    repeated = sum(any(cells[index] == cell for cells in others) for index, cell in enumerate(first.cells))
    return repeated > len(first.cells) / 2


def _refuse_second_header(rows: list[Record]) -> None:
    if len(rows) < 4 or rows[1].cells == rows[0].cells or any(map(is_number, rows[1].cells)):
        return
    above = [rows[1].cells[index] for index in _numeric(rows[2:20], len(rows[1].cells))]
    if not all(map(is_gap, above)) or (
        above and rows[1].filled > 1 and not re.search(r"\w", "".join(rows[1].cells))
    ):
        raise SentinelError(
            f"line {rows[1].line} has words above columns of numbers, like a row of units or a second "
            "header. Keep one header row."
        )


def _without_extras(columns: list[Any], header: list[str] | None) -> list[Any]:
    """Drop comments, empty rows, the headers that joined files repeat, and a closing row of totals."""
    if pc.any(comments := pc.starts_with(columns[0], "# ")).as_py():
        columns = [column.filter(pc.invert(comments)) for column in columns]
    first = pc.utf8_trim(columns[0], " \t\ufeff")
    suspects = pc.is_in(first, pa.array(["", header[0] if header else ""]))
    if pc.any(suspects).as_py():
        empty = repeated = suspects
        for index, column in enumerate(columns[1:], 1):
            cells = pc.utf8_trim_whitespace(column)
            empty = pc.and_(empty, pc.equal(cells, ""))
            name = header[index] if header and index < len(header) else ""
            repeated = pc.and_(repeated, pc.equal(cells, name))
        keep = pc.invert(pc.or_(pc.and_(empty, pc.equal(first, "")), repeated))
        columns = [column.filter(keep) for column in columns]
    if len(columns[0]) > 1:
        words = [(c, cell) for c in columns if not is_gap(cell := c[-1].as_py()) and not is_number(cell)]
        if len(words) == 1 and key(words[0][1]) in ("total", "totals", "grandtotal", "sum"):
            once = pc.index(*words[0]).as_py() == len(columns[0]) - 1
            return [column[:-1] for column in columns] if once else columns
    return columns
