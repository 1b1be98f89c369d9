"""A log's fields in their declared types."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from enum import Enum
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sentinel import SentinelError

KEPT = "kept:"
"""Put before the names in `Reading.keep`, so that none clashes with a column of ours."""
MASKED_TIME = "XXXXXXXXXX.XXXXXX"  # in the logs that Zeek publishes as test baselines
MILLISECONDS_FROM = 1e11
TRUTHS = {"t": 1.0, "true": 1.0, "1": 1.0, "1.0": 1.0, "f": 0.0, "false": 0.0, "0": 0.0, "0.0": 0.0}


class Type(Enum):
    """The values are for messages."""

    TEXT = "text"
    TIME = "seconds since 1970 or an ISO 8601 time"
    SECONDS = "a number of seconds"
    COUNT = "a whole number"
    PORT = "a port number"
    BOOL = "T or F"

    @property
    def parsed_as(self) -> pa.DataType:
        """What the parser is asked for. Counts are floats because pandas saves 80 as 80.0."""
        return {Type.TEXT: pa.string(), Type.BOOL: pa.bool_()}.get(self, pa.float64())


Fields = Mapping[str, Type]
LIMITS = {Type.TIME: 1e13, Type.SECONDS: 1e10, Type.COUNT: 2.0**64, Type.PORT: 65535.0, Type.BOOL: 1.0}


def typed(table: pa.Table, fields: Fields, skipped: Counter[str], edited: Path | None = None) -> pa.Table:
    """The table with all of `fields`, less the records that have an unreadable value.

    In a file that was `edited`, such a value is a spreadsheet's way with numbers rather than damage. Leaving
    those records out would skew the result, so it is an error.
    """
    columns = {name: pc.utf8_trim_whitespace(column) for name, column in kept(table).items()}
    spoilt = None
    for name, kind in fields.items():
        blank = name not in table.column_names
        raw = pa.chunked_array([pa.nulls(len(table), kind.parsed_as)]) if blank else table[name]
        columns[name], bad = (raw.cast(pa.string()), None) if kind is Type.TEXT else _converted(raw, kind)
        if bad is None:
            continue
        if edited:
            raise SentinelError(
                f'{edited} has "{raw.filter(bad)[0].as_py()}" in the column "{name}", where {kind.value} '
                "belongs. Save that column without formatting, or give the original log."
            )
        news = bad if spoilt is None else pc.and_not(bad, spoilt)
        if count := pc.sum(news).as_py():
            skipped[f"unreadable {name}"] += count
        spoilt = bad if spoilt is None else pc.or_(bad, spoilt)
    table = pa.table(columns)
    return table if spoilt is None else table.filter(pc.invert(spoilt))


def having(table: pa.Table, names: Mapping[str, str], skipped: Counter[str]) -> pa.Table:
    """The records that have a value in each of the columns. `names` gives the log's word for each."""
    for name, word in names.items():
        if table[name].null_count:
            skipped[f"without {word}"] += table[name].null_count
            table = table.filter(pc.is_valid(table[name]))
    return table


def among(column: pa.ChunkedArray, *values: Any) -> pa.ChunkedArray:
    return pc.is_in(column, value_set=pa.array(values, column.type))


def where(table: pa.Table, mask: pa.ChunkedArray) -> pa.Table:
    """`table.filter`, without the copy if every record passes."""
    return table if pc.sum(mask).as_py() == len(table) else table.filter(mask)


def blanked(text: pa.ChunkedArray, *unset: str) -> pa.ChunkedArray:
    """With null for the empty text and for each of `unset`."""
    blank = among(text, "", *unset)
    return pc.if_else(blank, None, text) if pc.any(blank).as_py() else text


def kept(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return {name: table[name] for name in table.column_names if name.startswith(KEPT)}


def looked_up(column: pa.ChunkedArray, meaning: Callable[[Any], Any], result: pa.DataType) -> pa.ChunkedArray:
    """`meaning` of each value, worked out once for each distinct one."""
    coded = column.combine_chunks().dictionary_encode()
    meanings = pa.array([meaning(value) for value in coded.dictionary.to_pylist()], result)
    return pa.chunked_array([meanings.take(coded.indices)])


def _converted(raw: pa.ChunkedArray, kind: Type) -> tuple[pa.ChunkedArray, pa.ChunkedArray | None]:
    """The values, and which of them are unreadable, if any are."""
    values = _from_text(raw, kind) if pa.types.is_string(raw.type) else raw.cast(pa.float64())
    good = pc.and_(pc.greater_equal(values, 0.0), pc.less_equal(values, LIMITS[kind]))
    if kind in (Type.COUNT, Type.PORT):
        good = pc.and_(good, pc.equal(pc.floor(values), values))
    bad = None
    if not pc.all(good, min_count=0).as_py():
        bad, values = pc.invert(good).fill_null(False), pc.if_else(good, values, None)
    largest = pc.max(values).as_py() or 0
    if kind is Type.TIME and largest >= MILLISECONDS_FROM:
        values = pc.if_else(pc.less(values, MILLISECONDS_FROM), values, pc.divide(values, 1000.0))
    if kind in (Type.COUNT, Type.PORT):
        if largest >= 2.0**62:  # a counter that wrapped below zero
            values = pc.if_else(pc.less(values, 2.0**62), values, None)
        values = values.cast(pa.int64(), safe=False)
    return values.cast(pa.bool_()) if kind is Type.BOOL else values, bad


def _from_text(text: pa.ChunkedArray, kind: Type) -> pa.ChunkedArray:
    """NaN stands for what cannot be read."""
    if kind is Type.BOOL:
        return looked_up(text, lambda word: TRUTHS.get(word.strip().lower(), math.nan), pa.float64())
    # A cast that fails is slow, as it words an error for every value. So each is first tried on a few.
    sample = text.slice(0, 64)
    for zone in ("UTC", None) if kind is Type.TIME else ():
        with suppress(pa.ArrowInvalid):
            sample.cast(pa.timestamp("us", zone))
            microseconds = text.cast(pa.timestamp("us", zone)).cast(pa.int64())
            return pc.divide(microseconds.cast(pa.float64(), safe=False), 1e6)
    with suppress(pa.ArrowInvalid):
        sample.cast(pa.float64())
        return text.cast(pa.float64())
    return looked_up(text, _time if kind is Type.TIME else _number, pa.float64())


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _time(text: str) -> float:
    if text == MASKED_TIME:
        return 0.0
    if not re.match(r"\s*\d{4}-", text):
        return _number(text)
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        return math.nan
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
