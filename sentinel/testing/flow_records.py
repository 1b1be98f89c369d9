"""A source's tables as plain records, held to `FLOW_COLUMNS`."""

import math
from collections.abc import Callable, Sequence
from ipaddress import ip_address
from typing import Any

import pyarrow as pa

from sentinel.connections.layout import STATES
from sentinel.host.source import FLOW_COLUMNS, REQUIRED_COLUMNS
from sentinel.testing.row_checks import require

Record = dict[str, Any]
_COUNTS = [name for name in FLOW_COLUMNS if name.endswith(("packets", "bytes", "logins"))]
_INTEGER_LIMITS = {
    "protocol": 255,
    **dict.fromkeys(("src_port", "dst_port"), 65535),
    **dict.fromkeys(("orig_flags", "resp_flags"), 0xFFF),
    **dict.fromkeys(_COUNTS, 2**63 - 1),
}
_TIME_LIMITS = dict.fromkeys(("ts", "duration"), 2**63 / 1e9)
"""The tracker counts time in 64-bit nanoseconds."""


def checked_records(table: object, keep: Sequence[str] = (), damaged: bool = False) -> list[Record]:
    """The table's records with addresses as text, and without the values that are not known.

    A source need not parse addresses: sentinel leaves out the text that a `damaged` file has in their place.
    """
    require(isinstance(table, pa.Table), f"A source gives pyarrow tables, not {type(table).__name__}.")
    records: list[Record] = pa.table(table).to_pylist()
    return [_checked(record, keep) for record in records if not (damaged and _has_garbled_address(record))]


def _has_garbled_address(record: Record) -> bool:
    return any(isinstance(record.get(end), str) and not _address(record[end]) for end in ("src_ip", "dst_ip"))


def _checked(record: Record, keep: Sequence[str]) -> Record:
    strange = [name for name in record if name not in (*FLOW_COLUMNS, *keep)]
    require(not strange, f"The columns {strange} are neither in FLOW_COLUMNS nor in `reading.keep`.")
    known = {name: value for name, value in record.items() if value is not None}
    lacking = [name for name in REQUIRED_COLUMNS if name not in known]
    require(not lacking, f"A record lacks {', '.join(lacking)}. Count it in `reading.skipped`: {record}")
    for name, value in known.items():
        wanted, fits = _rule(name)
        require(fits(value), f'"{name}" must be {wanted} or null, and is {value!r}.')
    return known | {end: _address(known[end]) for end in ("src_ip", "dst_ip")}


def _rule(name: str) -> tuple[str, Callable[[Any], object]]:
    """What a column holds, in words and as a test."""
    if most := _INTEGER_LIMITS.get(name):
        return f"an integer from 0 to {most}", lambda value: type(value) is int and 0 <= value <= most
    if latest := _TIME_LIMITS.get(name):
        return (
            f"seconds from 0 to {math.floor(latest)}",
            lambda value: type(value) in (int, float) and 0 <= value <= latest,
        )
    if name in ("src_ip", "dst_ip"):
        return "an address, as text or 16 bytes,", _address
    if name in ("one_way", "logged_in"):
        return "a boolean", lambda value: isinstance(value, bool)
    if name == "state":
        return f"one of {', '.join(STATES)}", STATES.__contains__
    return "text", lambda value: isinstance(value, str)


def _address(value: object) -> str | None:
    if not (isinstance(value, str) or (isinstance(value, bytes) and len(value) == 16)):
        return None
    try:
        address = ip_address(value)
    except ValueError:
        return None
    return str(getattr(address, "ipv4_mapped", None) or address)
