"""Real TCP sessions: many held open at a trickle, and many alike."""

from typing import NamedTuple

import numpy as np

from sentinel.kernels import Array, Record, Table, acquire, helper, kernel, mix, new_table, release
from sentinel_behaviour.columns import LONG_SECONDS
from sentinel_behaviour.rows import END, FIN, RST, START
from sentinel_behaviour.tally import CAPACITY, Tally, add, new_tally

TRICKLE = 512
"""The most bytes that a request or its answer grows by between two rows while it drags on."""
LONGEST_REQUEST = 1 << 16
"""Forged segments land far from the real sequence numbers, so they cannot pass for a trickle."""

SESSION = np.dtype(
    [
        ("orig_bytes", "i8"),
        ("resp_bytes", "i8"),
        ("turns", "i4"),
        ("held", "i4"),
        ("peak", "i4"),
        ("zero_window", "?"),
    ]
)


class Sessions(NamedTuple):
    held: Table
    """For a sender and a service, one reference from each connection that is held open."""
    held_count: Array
    ended: Tally


def new_sessions() -> Sessions:
    return Sessions(new_table(CAPACITY), np.zeros(1, np.int64), new_tally(LONG_SECONDS))


@kernel
def follow_sessions(sessions: Sessions, rows: Array, by_slot: Array, out: Array) -> None:
    for i in range(len(rows)):
        row = rows[i]
        if not row.trust:
            continue
        before = by_slot[row.slot]
        key = mix(mix(row.sender_key, row.dst_port << 2 | row.trust), row.receiver_key)
        if row.event != START:
            out[i].held_open = _follow_trickle(sessions, key, row, before)
        before.orig_bytes, before.resp_bytes, before.turns = row.orig_bytes, row.resp_bytes, row.turns
        before.zero_window = row.zero_window
        if row.event == END:
            magnitude = int(2 * np.log2(1.0 + row.orig_bytes + row.resp_bytes))
            out[i].like_sessions = add(sessions.ended, row.clock, mix(key, magnitude))
            before.turns = before.peak = 0


@helper
def _follow_trickle(sessions: Sessions, key: int, row: Record, before: Record) -> int:
    """How many are held along with this connection. Its end has the most that there ever were."""
    over = row.event == END or (row.orig_flags | row.resp_flags) & (FIN | RST)
    answered = row.resp_bytes - before.resp_bytes > (TRICKLE if row.zero_window else 0)
    if over or answered or row.orig_bytes > LONGEST_REQUEST:
        if before.held:
            release(sessions.held, before.held)
            sessions.held_count[0] -= 1
            before.held = 0
    elif not before.held and _trickles(row, before) and sessions.held_count[0] < CAPACITY:
        before.held = acquire(sessions.held, key)
        sessions.held_count[0] += 1
    held = sessions.held.entries[before.held].references if before.held else 0
    before.peak = max(before.peak, held)
    return int(before.peak if row.event == END else held)


@helper
def _trickles(row: Record, before: Record) -> bool:
    """The sender added a little to a request that awaits its answer, or still refuses to read."""
    slow_request = 0 < before.turns == row.turns and 0 < row.orig_bytes - before.orig_bytes <= TRICKLE
    return bool(slow_request or (row.zero_window and before.zero_window))
