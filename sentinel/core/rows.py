"""The kinds of row that go through the chain."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from sentinel.connections.payload import Payload


@dataclass(frozen=True)
class RowKind:
    name: str
    identity: tuple[str, ...]
    """The columns that name a row. They are never features."""
    blamed: str
    """The column that says whose doing a row is."""
    may_lack: frozenset[str] = frozenset()
    """What a source may be unable to tell. It is then missing from the rows, or NaN, and never zero."""


PAYLOAD = "payload"
"""Stands among a kind's columns for the bytes that come beside its rows."""

CONNECTION = RowKind(
    "connections",
    identity=("ts", "src_ip", "src_port", "dst_ip", "dst_port", "community_id"),
    blamed="sender_ip",
    may_lack=frozenset(
        (
            *(PAYLOAD, "src_port", "dst_port", "protocol", "state", "src_hi", "src_lo", "dst_hi", "dst_lo"),
            *("orig_bytes", "resp_bytes", "orig_packets", "resp_packets", "new_packets", "trust"),
            *("opening", "orig_flags", "resp_flags", "turns", "greeted", "zero_window"),
            *("unanswered_segments", "unanswered_seconds", "unreachable", "solicited"),
            *("urgent_packets", "bad_fragments", "dst_name", "logins_refused", "login_accepted"),
        )
    ),
)
TELEMETRY = RowKind("telemetry", identity=("node", "period"), blamed="node")
TABLE = RowKind("table", identity=(), blamed="")
"""The rows of any other table, which are scored and blame nobody."""

State = dict[str, Any]
"""What a part of the chain keeps over a restart: JSON's types, NumPy arrays and frames, in nested dicts."""


@dataclass
class Batch:
    kind: RowKind
    rows: pd.DataFrame
    clock: float = 0.0
    """In seconds since the epoch. Every row before it has been given."""
    steady_clock: int = 0
    """The same in microseconds, on the clock that the rows' `clock` is on."""
    payload: Payload | None = None
    lacking: frozenset[str] = frozenset()
    """What the source cannot tell of any row."""
    table: pd.DataFrame | None = None
    """For rows from a table: its own columns, which may share names with those of `rows`."""
    origin: Path | None = None
    """That table's file."""
    evidence: list[pd.DataFrame] = field(default_factory=list)
