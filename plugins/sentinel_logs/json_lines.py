"""Chosen fields of a block of JSON lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from sentinel_logs.lines import CUT_SHORT, json_object
from sentinel_logs.values import KEPT

Route = tuple[str | int, ...]
"""The keys that lead to a value. 0 is the first item of a list."""
Wanted = Mapping[Route, pa.DataType]
SMALL_BLOCK = 1 << 15
SAMPLE_SIZE = 1 << 16


def parse(
    block: bytes, routes: Mapping[str, Sequence[Route]], types: Wanted, skipped: Counter[str]
) -> Iterator[pa.Table]:
    """Each column has the first value that one of its `routes` leads to.

    pyarrow refuses a whole block for one odd line. The few lines around that one are read by Python, and
    come as text in a table of their own.
    """
    if not block.strip():
        return
    options = pyarrow.json.ParseOptions(
        explicit_schema=pa.schema(_struct(types)), unexpected_field_behavior="ignore"
    )
    try:
        # Some releases of pyarrow crash on a block that starts with `null`.
        if not block.startswith(b"{"):
            raise pa.ArrowInvalid
        table = pyarrow.json.read_json(pa.BufferReader(block), parse_options=options)
    except pa.ArrowInvalid:
        middle = block.rfind(b"\n", 0, len(block) // 2) + 1 or block.find(b"\n") + 1
        if len(block) > SMALL_BLOCK and 0 < middle < len(block):
            yield from parse(block[:middle], routes, types, skipped)
            yield from parse(block[middle:], routes, types, skipped)
        else:
            yield _line_by_line(block, routes, skipped)
        return
    yield pa.table({name: _column(table, choices) for name, choices in routes.items()})


def written_as(block: bytes, key: str) -> tuple[str, pa.DataType] | None:
    """How the block spells a key that may be in any letter case, and the type of its first value."""
    quoted = json.dumps(key, ensure_ascii=False).encode()
    pattern = re.compile(b"(" + re.escape(quoted) + rb")\s*:\s*(.)", re.IGNORECASE)
    found = pattern.search(block, 0, SAMPLE_SIZE)
    if not found and (start := block.find(quoted)) >= 0:
        found = pattern.search(block, start)
    if not found:
        return None
    kind = pa.float64() if found[2] in b"-0123456789" else pa.bool_() if found[2] in b"tf" else pa.string()
    return json.loads(found[1]), kind


def with_kept(
    block: bytes, keep: Sequence[str], routes: Mapping[str, Sequence[Route]], types: Wanted
) -> tuple[Mapping[str, Sequence[Route]], Wanted]:
    """`routes` and `types` with those of `keep` that the block has."""
    routes, types = dict(routes), dict(types)
    parents = {route[0] for route in types if len(route) > 1}
    for name in keep:
        if (written := written_as(block, name)) and written[0] not in parents:
            routes[KEPT + name] = [(written[0],)]
            types.setdefault((written[0],), written[1])
    return routes, types


def kept_as_text(table: pa.Table) -> pa.Table:
    """Leaves out a kept column with no value: its key was found only inside another object."""
    for name in table.column_names:
        if name.startswith(KEPT):
            column, table = table[name], table.drop_columns(name)
            if column.null_count < len(column):
                table = table.append_column(name, column.cast(pa.string()))
    return table


def _struct(types: Wanted) -> pa.DataType:
    if () in types:
        return types[()]
    keys = dict.fromkeys(route[0] for route in types)
    inner = {
        key: _struct({route[1:]: kind for route, kind in types.items() if route[0] == key}) for key in keys
    }
    return pa.list_(inner[0]) if 0 in inner else pa.struct(inner)


def _column(table: pa.Table, routes: Sequence[Route]) -> pa.ChunkedArray:
    columns = []
    for route in routes:
        column = table[route[0]]
        for key in route[1:]:
            if key == 0:
                filled = pc.if_else(pc.greater(pc.list_value_length(column), 0), column, None)
                column = pc.list_element(filled, 0)
            else:
                column = pc.struct_field(column, [key])
        columns.append(column)
    used = [column for column in columns if column.null_count < len(column)] or columns[:1]
    return used[0] if len(used) == 1 else pc.coalesce(*used)


def _line_by_line(block: bytes, routes: Mapping[str, Sequence[Route]], skipped: Counter[str]) -> pa.Table:
    parsed = [json_object(line) for line in block.split(b"\n") if line.strip()]
    records = [record for record in parsed if record is not None]
    if len(records) < len(parsed):
        skipped[CUT_SHORT] += len(parsed) - len(records)
    return pa.table(
        {
            name: pa.array([_text(record, choices) for record in records], pa.string())
            for name, choices in routes.items()
        }
    )


def _text(record: dict[str, Any], routes: Sequence[Route]) -> str | None:
    for route in routes:
        value: Any = record
        try:
            for key in route:
                value = value[key]
        except (LookupError, TypeError):
            continue
        if value is not None:
            return value.encode(errors="replace").decode() if isinstance(value, str) else json.dumps(value)
    return None
