"""Reading many of Zeek's files as one stream of connections."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from sentinel import InputFile, Reading
from sentinel_logs.join import CONNECTIONS, Records, clock, in_time_order, joined
from sentinel_logs.lines import blocks, head_lines, json_object, refuse_json_document
from sentinel_logs.zeek.layout import (
    CONN,
    CONN_PART,
    OTHER,
    PROSE,
    REPEATS,
    first_kind,
    is_named_other,
    log_name,
)
from sentinel_logs.zeek.records import Parser


def read(files: Sequence[InputFile], reading: Reading) -> Iterator[pa.Table]:
    logs, kinds = [], set()
    for file in files:
        lines, name = head_lines(file), file.path.name
        kinds.add(kind := first_kind(lines, file.path) or OTHER)
        # Under any other name it may be several logs in one, whatever it starts with.
        if kind == OTHER and (is_named_other(file.path) or PROSE.fullmatch(name) or REPEATS.match(name)):
            continue
        refuse_json_document(file, lines)
        unsigned = _unsigned_kind(kind, lines, file)
        start = _start(lines, Parser(file.path, Reading(), unsigned)) if len(files) > 1 else 0
        logs.append((start, Parser(file.path, reading, unsigned).records(blocks(file, reading.skipped))))
    stream = _without_parts(in_time_order(logs), CONN in kinds)
    return joined(stream, reading.skipped, bool(kinds & {CONN, CONN_PART}))


def _unsigned_kind(kind: str, lines: list[bytes], file: InputFile) -> str:
    """In a file of several logs, a JSON record without a telltale field belongs to one that is not read."""
    if kind == CONN:
        first = json_object(lines[0]) or {}
        return OTHER if "conn_state" in first or "orig_pkts" in first else CONN
    return kind if log_name(file.path) == kind else OTHER


def _start(lines: list[bytes], parser: Parser) -> float:
    head = b"\n".join([*(lines[:-1] or lines), b""])
    return next((clock(table[:32]) for _, table in parser.records([head])), 0)


def _without_parts(stream: Iterator[Records], has_conn: bool) -> Iterator[Records]:
    for kind, table in stream:
        has_conn |= kind == CONN
        if kind != CONN_PART:
            yield Records(kind, table)
        elif not has_conn:
            yield Records(CONNECTIONS, table)
