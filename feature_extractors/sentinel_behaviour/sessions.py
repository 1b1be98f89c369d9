"""Real TCP sessions: many held open at a trickle, and many alike."""

from typing import NamedTuple

import numpy as np

from sentinel.kernels import Array, Record, Table, acquire, helper, mix, new_table, release
from sentinel_behaviour import columns as c
from sentinel_behaviour import http_requests as http
from sentinel_behaviour.rows import END, FIN, RST, START
from sentinel_behaviour.tally import CAPACITY, Tally, add, new_tally

TRICKLE = 512
"""The most bytes that a request or its answer grows by between two rows while it drags on."""
LONGEST_REQUEST = 1 << 16
"""Forged segments land far from the real sequence numbers, so they cannot pass for a trickle."""
SMALLEST_BUFFER = 2048
"""An honest reader takes in at least this much before it stalls."""
TLS_TURNS = 5
"""The client's first request inside TLS is at most the fifth turn."""
PROVEN, UNCLEAR = 1, 2
"""How a connection is held: as no honest client would, or as one might."""

SESSION = np.dtype(
    [
        ("orig_bytes", "i8"),
        ("resp_bytes", "i8"),
        ("turns", "i4"),
        ("held", "i4"),
        ("peak", "i4"),
        ("how", "u1"),
        ("zero_window", "?"),
        ("tiny_window", "?"),
    ]
)


class Sessions(NamedTuple):
    held: Table
    """For a sender and a service, one reference from each connection that is held open."""
    held_count: Array
    ended: Tally


def new_sessions() -> Sessions:
    return Sessions(new_table(CAPACITY), np.zeros(1, np.int64), new_tally(c.LONG_SECONDS))


@helper
def count_session(sessions: Sessions, row: Record, dialogue: Record, before: Record, out: Record) -> None:
    key = mix(mix(row.sender_key, row.dst_port << 2 | row.trust), row.receiver_key)
    if row.event != START:
        held = _follow_trickle(sessions, key, row, dialogue, before)
        out.held_open, out.held_unclear = held * (before.how == PROVEN), held * (before.how == UNCLEAR)
    before.orig_bytes, before.resp_bytes, before.turns = row.orig_bytes, row.resp_bytes, row.turns
    if row.zero_window and not before.zero_window:
        before.tiny_window = row.resp_bytes < SMALLEST_BUFFER
    before.zero_window = row.zero_window
    if row.event == END:
        magnitude = int(2 * np.log2(1.0 + row.orig_bytes + row.resp_bytes))
        out.like_sessions = add(sessions.ended, row.clock, mix(key, magnitude))
        before.turns = before.peak = before.how = before.zero_window = 0


@helper
def _follow_trickle(sessions: Sessions, key: int, row: Record, dialogue: Record, before: Record) -> int:
    """How many are held in the same way as this connection. Its end has the most that there ever were."""
    over = row.event == END or (row.orig_flags | row.resp_flags) & (FIN | RST)
    answered = row.resp_bytes - before.resp_bytes > (TRICKLE if row.zero_window else 0)
    if over or answered or row.orig_bytes > LONGEST_REQUEST:
        if before.held:
            release(sessions.held, before.held)
            sessions.held_count[0] -= 1
            before.held = 0
    elif not before.held and sessions.held_count[0] < CAPACITY:
        how = _how_held(row, dialogue, before)
        if how:
            before.peak *= how == before.how
            before.held, before.how = acquire(sessions.held, mix(key, how)), how
            sessions.held_count[0] += 1
    held = sessions.held.entries[before.held].references if before.held else 0
    before.peak = max(before.peak, held)
    return int(before.peak if row.event == END else held)


@helper
def _how_held(row: Record, dialogue: Record, before: Record) -> int:
    """Whether the sender still refuses to read, or added a little to a request that awaits its answer."""
    if row.zero_window and before.zero_window:
        return PROVEN if before.tiny_window and dialogue.protocol == c.HTTP else UNCLEAR
    if not (0 < before.turns == row.turns and 0 < row.orig_bytes - before.orig_bytes <= TRICKLE):
        return 0
    if dialogue.protocol == c.HTTP and dialogue.stage != http.OTHER:
        if dialogue.client_bytes < row.orig_bytes or dialogue.stage == http.STREAM:
            return UNCLEAR
        return PROVEN if dialogue.stage >= http.HEADERS else 0
    # Once a server has answered, what follows is the session's own business, such as heartbeats.
    return UNCLEAR if row.turns <= (TLS_TURNS if dialogue.protocol == c.TLS else 1) else 0
