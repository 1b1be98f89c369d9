"""Arrow columns as lines of CSV.

Arrow's own writer takes twice as long: it makes a string of every cell, column by column. Here whole
numbers are spelt as they are written, other values once each, and a run of constant columns once in all.
"""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentinel.kernels import Array, helper, kernel

FORMULA = r"^([=@\t\r]|[+\-]\D*[^\d.\-+]|[+\-].*[(|!])"
"""What a spreadsheet would run. Negative numbers and a lone dash are left alone."""
LONGEST_NUMBER = 20
WORD, TILE = 8, 64
CELL = np.dtype([("value", "i8"), ("size", "i8"), ("start", "u8")])
"""A number, whose size is -1; or where a text lies among all the texts, its size and its first word."""
ZERO, MINUS, NEWLINE = b"0-\n"


class _Columns(NamedTuple):
    values: Array
    """For each field and row, a whole number or the number of a text."""
    rows: int
    is_text: Array
    ends: Array
    texts: Array


def csv_lines(table: Any, delimiter: str) -> memoryview:
    fields: list[tuple[Any, Any]] = []
    for same, run in groupby((column.combine_chunks() for column in table.columns), _is_constant):
        if same:
            cells = (_cells(column[:1], delimiter)[0].as_py() for column in run)
            fields.append((pa.array([delimiter.join(cells)], pa.large_string()), 0))
        else:
            fields += [_field(column, delimiter) for column in run]
    values = np.empty((len(fields), len(table)), np.int64)
    texts: list[Any] = []
    known, room = 0, WORD + values.size
    for row, (text, places) in zip(values, fields, strict=True):
        np.add(places, 0 if text is None else known, out=row, dtype=np.int64)
        if text is None:
            room += LONGEST_NUMBER * len(table)
        else:
            sizes = pc.binary_length(text).to_numpy()
            longest = int(sizes.max(initial=0))
            room += longest * len(table) if longest < 100 else int(sizes[row - known].sum())
            texts.append(text)
            known += len(text)
    pool = pa.concat_arrays([*texts, pa.array([" " * WORD], pa.large_string())])
    ends, data = np.frombuffer(pool.buffers()[1], np.int64), np.frombuffer(pool.buffers()[2], np.uint8)
    is_text, out = np.array([text is not None for text, _ in fields]), np.empty(room, np.uint8)
    columns = _Columns(values, len(table), is_text, ends, _words(data))
    return out[: _write(columns, np.empty((TILE, len(fields)), CELL), ord(delimiter), out, _words(out))].data


def _words(data: Array) -> Array:
    """The eight bytes that start at each byte."""
    return np.ndarray(len(data) - WORD + 1, np.uint64, data, strides=(1,))


def _is_constant(column: Any) -> bool:
    values = column.indices if pa.types.is_dictionary(column.type) else column
    return len(column) > 0 and bool(values[1:].equals(values[:-1]))


def _field(column: Any, delimiter: str) -> tuple[Any, Array]:
    """Texts, and each row's place among them; or None and whole numbers."""
    if pa.types.is_signed_integer(column.type) and not column.null_count:
        return None, column.to_numpy()
    if pa.types.is_float32(column.type) or pa.types.is_boolean(column.type):  # mostly shares, of few values
        column = column.dictionary_encode()
    if not pa.types.is_dictionary(column.type):
        return _cells(column, delimiter), np.arange(len(column))
    texts = pa.concat_arrays([_cells(column.dictionary, delimiter), pa.array([""], pa.large_string())])
    places = (
        column.indices.cast(pa.int32()).fill_null(len(texts) - 1) if column.null_count else column.indices
    )
    return texts, places.to_numpy()


def _cells(column: Any, delimiter: str) -> Any:
    """Text that a spreadsheet would take for a formula gets an apostrophe, and quotes go where needed."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    text = column.cast(pa.large_string())
    text = text.fill_null("") if text.null_count else text
    if pa.types.is_primitive(column.type):
        return text
    if not pc.ascii_ltrim(text, "=@\t\r+-").equals(text):  # far quicker than the pattern
        text = pc.replace_substring_regex(text, FORMULA, r"'\1")
    marks, data = f'{delimiter}"\r\n', bytes(text.buffers()[2] or b"")
    if any(mark in data for mark in marks.encode()):
        text = pc.replace_substring_regex(
            pc.replace_substring(text, '"', '""'), f"(?s)^.*[{marks}].*$", r'"\0"'
        )
    return text


@kernel
def _write(columns: _Columns, tile: Array, delimiter: int, out: Array, words: Array) -> int:
    """`words` is `out` as `_words`. What follows a text overwrites the excess of its last word."""
    at = 0
    for first in range(0, columns.rows, TILE):
        rows = min(TILE, columns.rows - first)
        _gather(columns, first, rows, tile)
        for row in range(rows):
            for cell in tile[row]:
                if cell.size < 0:
                    at = _write_number(cell.value, out, at)
                else:
                    words[np.uint64(at)], done = cell.start, WORD
                    while done < cell.size:
                        words[np.uint64(at + done)] = columns.texts[np.uint64(cell.value + done)]
                        done += WORD
                    at += cell.size
                out[np.uint64(at)] = delimiter
                at += 1
            out[at - 1] = NEWLINE
    return at


@helper
def _gather(columns: _Columns, first: int, rows: int, tile: Array) -> None:
    """Column by column, since the processor cannot read ahead in dozens of them at once."""
    for field in range(len(columns.values)):
        values = columns.values[field, first : first + rows]
        for row in range(rows):
            cell, value = tile[row, field], values[row]
            if columns.is_text[field]:
                cell.value = columns.ends[np.uint64(value)]
                cell.size = columns.ends[np.uint64(value + 1)] - cell.value
                cell.start = columns.texts[np.uint64(cell.value)]
            else:
                cell.value, cell.size = value, -1


@helper
def _write_number(value: int, out: Array, at: int) -> int:
    out[at] = MINUS
    at += value < 0
    ten, rest = np.uint64(10), np.uint64(-value if value < 0 else value)
    end, left = at + 1, rest // ten
    while left:
        end, left = end + 1, left // ten
    for place in range(end - 1, at - 1, -1):
        out[np.uint64(place)], rest = np.uint64(ZERO) + rest % ten, rest // ten
    return end
