"""Connection rows as extractors and detectors get them."""

from typing import Any

import numpy as np
import pandas as pd

from sentinel.connections import layout
from sentinel.connections.addresses import address_text
from sentinel.connections.community import FIELDS, community_ids
from sentinel.core.rows import CONNECTION
from sentinel.kernels import Array, to_records

IDENTITY = CONNECTION.identity

ROW_COLUMNS = {
    "event": "`start` (about 1 s after the first packet), `update` (every 5 s while packets come) or `end`",
    "time": "When the event took place, in seconds since the epoch",
    "ts": "The first packet's time, in seconds since the epoch",
    "clock, start_clock": "`time` and `ts` in microseconds on a clock that never steps back, for windows",
    "elapsed": "Seconds from the first packet to the latest",
    "connection": "A number that is unique in the stream",
    "slot": "A small number that is the connection's own until its end: an index for per-connection state",
    "src_ip, src_port, dst_ip, dst_port": "Originator and responder. ICMP: type, and reply type or code",
    "src_hi, src_lo, dst_hi, dst_lo": "The addresses as 64-bit halves; IPv4 is `::ffff:a.b.c.d`",
    "reversed": "The responder is the sender: the originator sent nothing, or only resets",
    "sender_ip, receiver_ip": "Who is blamed, and the other end",
    "sender_key, receiver_key": "Their hashes in this run. An IPv6 sender from another /64 is that /64",
    "broadcast": "The receiver is a multicast address, 255.255.255.255 or, by the link layer, a whole subnet",
    "protocol": "The IP protocol number: 6, 17, 1 or 58",
    "one_way": "An ICMP type that has no reply",
    "state": "Zeek's `conn_state`",
    "verified": "The client acknowledged the very number of the server's SYN-ACK, outside any tunnel",
    "trust": "2 if verified, 1 for any other handshake, else 0",
    "orig_bytes, resp_bytes": "Payload bytes each way; for TCP, by sequence number",
    "orig_packets, resp_packets": "Packets each way",
    "new_packets": "The sender's packets since the connection's previous row",
    "opening, orig_flags, resp_flags": "The TCP flags of the first packet, and all flags seen each way",
    "turns": "Runs of payload in one direction",
    "greeted": "The responder sent the first payload",
    "unanswered_segments, unanswered_seconds": "The originator's data since the responder's last",
    "zero_window": "The originator's latest TCP window is zero",
    "unreachable": "An ICMP error said that the destination is unreachable",
    "solicited": "Of an ICMP row's packets, the errors that each answer a packet we saw",
    "urgent_packets, bad_fragments": "Packets with URG; fragments that overlap or have impossible sizes",
    "dst_name": "From logs only: the DNS name, HTTP host or TLS server name that was asked for",
    "logins_refused, login_accepted": "From logs only: the tries that failed, and whether one succeeded",
}
TRACKED = tuple(name for names in ROW_COLUMNS for name in names.split(", "))

_EVENT, _STATE = pd.CategoricalDtype(list(layout.EVENTS)), pd.CategoricalDtype(list(layout.STATES))


def row_columns(snapshots: Array) -> dict[str, Any]:
    columns: dict[str, Any] = {name: snapshots[name] for name in layout.SNAPSHOT.names or ()}
    columns["event"] = pd.Categorical.from_codes(snapshots["event"], dtype=_EVENT, validate=False)
    columns["state"] = pd.Categorical.from_codes(snapshots["state"], dtype=_STATE, validate=False)
    src, dst = (np.stack([snapshots[f"{end}_hi"], snapshots[f"{end}_lo"]]) for end in ("src", "dst"))
    columns["src_ip"] = columns["sender_ip"] = _text(address_text(*src))
    columns["dst_ip"] = columns["receiver_ip"] = _text(address_text(*dst))
    if snapshots["reversed"].any():
        columns["sender_ip"] = _text(address_text(*np.where(snapshots["reversed"], dst, src)))
        columns["receiver_ip"] = _text(address_text(*np.where(snapshots["reversed"], src, dst)))
    return columns


def with_community_id(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(community_id=_text(community_ids(to_records(rows, FIELDS))))


def _text(strings: Any) -> Any:
    return pd.arrays.ArrowStringArray(strings, dtype=pd.StringDtype("pyarrow", np.nan))  # type: ignore[call-arg]
