"""Joins the records of one connection: its two directions, and the pieces of a long one."""

import numpy as np
import pandas as pd

from sentinel.capture.packets import SYN, TCP
from sentinel.kernels import SEED, Array, Record, helper, kernel, mix, to_records
from sentinel.sources.logs.records import ENDS

SLACK = 5.0
"""Seconds after a record's end in which its answer, or its next piece, may begin."""
SHORTEST_PIECE = 1.0
"""An exporter cuts a connection only after it has run for a while."""
_CHANGED = (
    *("orig_packets", "orig_bytes", "orig_ip_bytes", "orig_flags", "packets", "duration"),
    *("resp_packets", "resp_bytes", "resp_ip_bytes", "resp_flags", "lead", "state"),
)


def joined(records: pd.DataFrame) -> pd.DataFrame:
    """`records` are in order of their starts, and so is the result."""
    keys = np.empty(len(records), np.int64)
    _key(SEED, to_records(records, ENDS), keys)
    may_go_on = records["one_way"].to_numpy() | (records["duration"].to_numpy() >= SHORTEST_PIECE)
    shared = np.flatnonzero(pd.Index(keys).isin(keys[may_go_on]))
    shared = shared[np.argsort(keys[shared], kind="stable")]
    names = *ENDS, "ts", "one_way", *_CHANGED
    some, gone = to_records(records[list(names)].take(shared), names), np.zeros(len(shared), bool)
    _join(keys[shared], some, gone)
    if not gone.any():
        return records
    changed = {name: records[name].to_numpy(copy=True) for name in _CHANGED}
    for name, values in changed.items():
        values[shared] = some[name]
    return records.assign(**changed).take(np.delete(np.arange(len(records)), shared[gone]))


@kernel
def _key(seed: int, records: Array, keys: Array) -> None:
    """The same both ways round."""
    for i in range(len(records)):
        record = records[i]
        source = mix(mix(mix(seed, record.src_hi), record.src_lo), record.src_port)
        target = mix(mix(mix(seed, record.dst_hi), record.dst_lo), record.dst_port)
        keys[i] = mix(source + target, record.protocol)


@kernel
def _join(keys: Array, records: Array, gone: Array) -> None:
    first = 0
    for i in range(1, len(records)):
        gone[i] = keys[i] == keys[first] and _belongs(records[first], records[i])
        if gone[i]:
            _add(records[first], records[i])
        else:
            first = i


@helper
def _same_way(whole: Record, piece: Record) -> bool:
    return bool(
        whole.src_lo == piece.src_lo and whole.src_hi == piece.src_hi and whole.src_port == piece.src_port
    )


@helper
def _belongs(whole: Record, piece: Record) -> bool:
    if piece.ts > whole.ts + whole.duration + SLACK or whole.one_way != piece.one_way:
        return False
    same_way = _same_way(whole, piece)
    if piece.one_way and not same_way and np.isnan(whole.lead):
        return True
    if piece.protocol == TCP and _has_syn(piece.orig_flags):
        # The next connection on the same ports, unless this side's SYN is yet to come
        return bool(piece.one_way and not _has_syn(whole.orig_flags if same_way else whole.resp_flags))
    return bool(piece.one_way or whole.duration >= SHORTEST_PIECE)


@helper
def _has_syn(flags: float) -> bool:
    return bool(flags >= 0 and int(flags) & SYN)


@helper
def _add(whole: Record, piece: Record) -> None:
    whole.duration = max(whole.duration, piece.ts + piece.duration - whole.ts)
    whole.packets += piece.packets
    whole.state = -1  # neither piece's is the whole's
    ours = piece.orig_packets, piece.orig_bytes, piece.orig_ip_bytes, piece.orig_flags
    theirs = piece.resp_packets, piece.resp_bytes, piece.resp_ip_bytes, piece.resp_flags
    if not _same_way(whole, piece):
        ours, theirs = theirs, ours
        whole.lead = _sum(whole.lead, np.nan if whole.lead >= 0 else piece.ts - whole.ts)
    whole.orig_packets, whole.resp_packets = (
        _sum(whole.orig_packets, ours[0]),
        _sum(whole.resp_packets, theirs[0]),
    )
    whole.orig_bytes, whole.resp_bytes = _sum(whole.orig_bytes, ours[1]), _sum(whole.resp_bytes, theirs[1])
    whole.orig_ip_bytes = _sum(whole.orig_ip_bytes, ours[2])
    whole.resp_ip_bytes = _sum(whole.resp_ip_bytes, theirs[2])
    whole.orig_flags, whole.resp_flags = (
        _either(whole.orig_flags, ours[3]),
        _either(whole.resp_flags, theirs[3]),
    )


@helper
def _sum(one: float, other: float) -> float:
    return other if np.isnan(one) else one if np.isnan(other) else one + other


@helper
def _either(one: float, other: float) -> float:
    return _sum(one, other) if np.isnan(one + other) else float(int(one) | int(other))
