"""Chosen columns of a block of tab- or comma-separated lines."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sentinel import Reading, SentinelError
from sentinel_logs.lines import CUT_SHORT
from sentinel_logs.values import KEPT, Fields, Type, blanked, where
from sentinel_logs.zeek.layout import Layout, field_name

GAP = " {2,}"
"""IoT-23 sets its label columns apart with spaces, so that they share the last cell."""


def parse(block: bytes, layout: Layout, fields: Fields, reading: Reading, file: Path) -> pa.Table:
    """Those of `fields` and `reading.keep` that the layout has. What does not fit its type comes as text."""
    wanted = {name: name for name in fields} | {KEPT + name: field_name(name) for name in reading.keep}
    cells = [re.split(GAP, name) for name in layout.names]
    places = {}
    for column, name in wanted.items():
        found = [index for index, cell in enumerate(cells) if name in cell]
        if len(found) > 1:
            raise SentinelError(
                f'{file} has {len(found)} columns named "{name}". Remove or rename the others.'
            )
        if found:
            places[column] = found[0]
    as_text = dict.fromkeys(places.values(), pa.string())
    plain = {
        index: fields[column].parsed_as
        for column, index in places.items()
        if column in fields and len(cells[index]) == 1 and not layout.edited
    }
    plain |= {index: pa.string() for column, index in places.items() if column not in fields}
    try:
        table, damaged = _read(block, layout, as_text | plain, in_parts=not layout.quoted)
    except pa.ArrowInvalid:
        table, damaged = _read(block, layout, as_text, in_parts=False)
    if damaged:
        reading.skipped[CUT_SHORT] += damaged
    columns = {}
    for column, index in places.items():
        values, parts = table[str(index)], cells[index]
        if len(parts) > 1:
            pattern = f"^(?:.*?{GAP}){{{parts.index(wanted[column])}}}(?P<part>.*?)(?:{GAP}|$)"
            values = blanked(pc.struct_field(pc.extract_regex(values, pattern), "part"), *layout.unset)
        if layout.edited:
            values = _unformatted(values, fields.get(column, Type.TEXT), layout, file)
        columns[column] = values
    table = pa.table(columns)
    if layout.edited and table["ts"].null_count:  # a spreadsheet's empty rows
        table = where(table, pc.or_(pc.is_valid(table["ts"]), pc.is_valid(table["id.orig_h"])))
    return table


def _read(
    block: bytes, layout: Layout, types: dict[int, pa.DataType], in_parts: bool
) -> tuple[pa.Table, int]:
    """The table, and how many lines had too few or too many cells.

    Parts are parsed side by side, but no line may be longer than one.
    """
    damaged: list[int] = []

    def count(row: pyarrow.csv.InvalidRow) -> str:
        # A quote that is never closed makes one row of many lines.
        damaged.append(sum(bool(line.strip(f"{layout.delimiter} ")) for line in row.text.split("\n")))
        return "skip"

    width = len(layout.names)
    first = block[: block.find(b"\n")]
    if not layout.quoted and (extra := first.count(layout.delimiter.encode()) + 1 - width) > 0:
        width += extra * first.endswith(layout.delimiter.encode() * extra)  # padded to the widest row
    elif layout.quoted and first.endswith(layout.delimiter.encode()) and b'"' not in first:
        width = max(width, first.count(layout.delimiter.encode()) + 1)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(block),
        pyarrow.csv.ReadOptions(
            column_names=list(map(str, range(width))), block_size=1 << 20 if in_parts else len(block) + 1
        ),
        pyarrow.csv.ParseOptions(
            delimiter=layout.delimiter, quote_char=layout.quoted and '"', invalid_row_handler=count
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types={str(index): kind for index, kind in types.items()},
            include_columns=list(map(str, types)),
            null_values=["", *layout.unset],
            true_values=["T"],
            false_values=["F"],
            strings_can_be_null=True,
        ),
    )
    return table, sum(damaged)


def _unformatted(text: pa.ChunkedArray, kind: Type, layout: Layout, file: Path) -> pa.ChunkedArray:
    """Undoes what a spreadsheet or pandas does to a value, where that has only one meaning."""
    blanks = () if kind is Type.TEXT else ("NA", "N/A", "NaN", "nan", "NULL", "null", "None")
    text = blanked(pc.utf8_trim_whitespace(text), *layout.unset, *blanks)
    if kind in (Type.TIME, Type.SECONDS) and layout.delimiter != ",":
        text = pc.replace_substring(text, ",", ".")
    elif kind in (Type.COUNT, Type.PORT) and layout.delimiter != ",":
        text = pc.replace_substring_regex(text, ",0$", "")
    lossy = {Type.TIME: r"^\d(\.\d{0,8})?[eE]\+", Type.COUNT: r"^\d{1,3}\.\d00$"}.get(kind)
    if lossy and len(found := text.filter(pc.match_substring_regex(text, lossy))):
        raise SentinelError(
            f'{file} has "{found[0].as_py()}", which a spreadsheet has rounded or grouped. '
            "Save its numbers without formatting, or give the original log."
        )
    return text
