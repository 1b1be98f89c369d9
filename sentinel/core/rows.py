"""The kinds of row that go through the chain."""

from dataclasses import dataclass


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
            *("urgent_packets", "bad_fragments", "refused_logins", "logged_in"),
        )
    ),
)
TELEMETRY = RowKind("telemetry", identity=("node", "period"), blamed="node")
