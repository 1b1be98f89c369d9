"""Arrow columns as lines of CSV.

Arrow's own writer takes twice as long: it makes a string of every cell, column by column. Here whole
numbers are spelt as they are written, other values once each, and a run of constant columns once in all.
"""

from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentinel.kernels import Array, helper, kernel

FORMULA = r"^([=@\t\r]|[+\-]\D*[^\d.\-+]|[+\-].*[(|!])"
"""What a spreadsheet would run. Negative numbers and a lone dash are left alone."""
LONGEST_NUMBER = 20
WORD = 4
"""Bytes that are always copied of a text, which spares a branch. What follows overwrites any extra."""
ZERO, MINUS, NEWLINE = b"0-\n"


def csv_lines(table: Any, delimiter: str) -> memoryview:
    fields: list[tuple[Any, Any]] = []
    for same, run in groupby((column.combine_chunks() for column in table.columns), _is_constant):
        if same:
            cells = (_cells(column[:1], delimiter)[0].as_py() for column in run)
            fields.append((pa.array([delimiter.join(cells)], pa.large_string()), 0))
        else:
            fields += [_field(column, delimiter) for column in run]
    # A cell is a whole number, or the place of its text among all the texts.
    values, texts, room = np.empty((len(fields), len(table)), np.int64), [], 0
    for row, (text, places) in zip(values, fields, strict=True):
        row[:] = places
        if text is None:
            room += LONGEST_NUMBER * len(table)
        else:
            room += int(pc.binary_length(text).to_numpy()[row].sum())
            row += sum(map(len, texts))
            texts.append(text)
    pool = pa.concat_arrays([*texts, pa.array([" " * WORD], pa.large_string())])
    ends, data = np.frombuffer(pool.buffers()[1], np.int64), np.frombuffer(pool.buffers()[2], np.uint8)
    is_text, out = (
        np.array([text is not None for text, _ in fields]),
        np.empty(room + values.size + WORD, np.uint8),
    )
    return out[: _write(values, is_text, ends.copy(), data.copy(), ord(delimiter), out)].data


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
    return texts, column.indices.cast(pa.int64()).fill_null(len(texts) - 1).to_numpy()


def _cells(column: Any, delimiter: str) -> Any:
    """Text that a spreadsheet would take for a formula gets an apostrophe, and quotes go where needed."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    text = column.cast(pa.large_string()).fill_null("")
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
def _write(values: Array, is_text: Array, ends: Array, texts: Array, delimiter: int, out: Array) -> int:
    at = 0
    for row in range(values.shape[1]):
        for field in range(len(values)):
            value = values[field, row]
            if is_text[field]:
                start, size = ends[value], ends[value + 1] - ends[value]
                _copy(texts, start, out, at, WORD)
                if size > WORD:
                    _copy(texts, start, out, at, size)
                at += size
            else:
                at = _write_number(value, out, at)
            out[at] = delimiter if field + 1 < len(values) else NEWLINE
            at += 1
    return at


@helper
def _copy(source: Array, start: int, target: Array, at: int, size: int) -> None:
    for i in range(size):
        target[np.uint64(at + i)] = source[np.uint64(start + i)]


@helper
def _write_number(value: int, out: Array, at: int) -> int:
    out[at] = MINUS
    at += value < 0
    ten, rest = np.uint64(10), np.uint64(-value if value < 0 else value)
    end, left = at + 1, rest // ten
    while left:
        end, left = end + 1, left // ten
    for place in range(end - 1, at - 1, -1):
        out[place], rest = ZERO + rest % ten, rest // ten
    return end
