"""The outer layout of a message: Cisco's v5, RFC 3954 for v9, and RFC 7011 for IPFIX."""

import struct
from typing import NamedTuple

V5, V9, IPFIX = 5, 9, 10
HEADERS = {V5: struct.Struct("!2xHIIIIHH"), V9: struct.Struct("!4xIIII"), IPFIX: struct.Struct("!2xHIII")}
PAIR = struct.Struct("!HH")
V5_RECORD_SIZE = 48
TEMPLATE_SETS = {V9: (0, 1), IPFIX: (2, 3)}
"""The ids of the sets with templates, and with options templates."""
FIRST_DATA_SET = 256


class Malformed(Exception):
    pass


class Message(NamedTuple):
    version: int
    domain: int
    sequence: int
    exported: float
    """Seconds since the epoch, by the exporter's clock."""
    uptime: int | None
    """Milliseconds."""
    sets: list[tuple[int, bytes]]
    """Each one's id and contents. The records of v5 are one data set."""
    whole: bool
    """False if it is cut or damaged after these sets. The last may then be a part of a data set."""
    sampling: int = 0


def version_of(data: bytes) -> int:
    return int.from_bytes(data[:2])


def parse(data: bytes) -> Message:
    version = version_of(data)
    header = HEADERS.get(version)
    if not header or len(data) < header.size:
        raise Malformed
    if version == V5:
        count, uptime, seconds, nanos, sequence, engine, sampling = header.unpack_from(data)
        size = count * V5_RECORD_SIZE
        records = data[header.size : header.size + size]
        exported = seconds + (nanos / 1e9 if nanos < 1e9 else 0)
        whole = len(data) == header.size + size
        return Message(
            V5, engine, sequence, exported, uptime, [(FIRST_DATA_SET, records)], whole, sampling & 0x3FFF
        )
    if version == V9:
        uptime, seconds, sequence, domain = header.unpack_from(data)
        return Message(V9, domain, sequence, seconds, uptime, *_sets(data, header.size, version))
    size, seconds, sequence, domain = header.unpack_from(data)
    sets, whole = _sets(data[:size], header.size, version)
    return Message(IPFIX, domain, sequence, seconds, None, sets, whole and size == len(data))


def _sets(data: bytes, at: int, version: int) -> tuple[list[tuple[int, bytes]], bool]:
    sets = []
    while at + PAIR.size <= len(data):
        kind, size = PAIR.unpack_from(data, at)
        if size < PAIR.size or (kind < FIRST_DATA_SET and kind not in TEMPLATE_SETS[version]):
            break
        if kind >= FIRST_DATA_SET or at + size <= len(data):
            sets.append((kind, data[at + PAIR.size : at + size]))
        at += size
    return sets, at <= len(data) and not any(data[at:])  # some exporters pad the message


def is_export(data: bytes) -> bool:
    try:
        message = parse(data)
    except Malformed:
        return False
    return message.whole and any(contents for _, contents in message.sets)


def starts_ipfix_file(head: bytes) -> bool:
    """RFC 5655: a file is one message after another."""
    if version_of(head) != IPFIX or len(head) < HEADERS[IPFIX].size + PAIR.size:
        return False
    size, (kind, first) = int.from_bytes(head[2:4]), PAIR.unpack_from(head, HEADERS[IPFIX].size)
    if size > len(head):
        return kind in TEMPLATE_SETS[IPFIX] and PAIR.size < first <= size - HEADERS[IPFIX].size
    return is_export(head[:size])
