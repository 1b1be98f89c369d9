"""IP reassembly: a batch's fragments are replaced by the datagrams that they complete."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from sentinel.capture import packets as p
from sentinel.capture.frames import FRAME, Frames
from sentinel.kernels import Array, Record, kernel, parser

SLOTS = 256
"""Datagrams put together at once. One more gives up on the oldest."""
PATIENCE = 30_000_000
"""Microseconds that a datagram waits for its missing pieces."""
MAX_SIZE = 1 << 16
UNIT = 8
MISSING, UNCAPTURED, CAPTURED = 0, 1, 2

SLOT = np.dtype(
    [
        *((name, "i8") for name in ("src_hi", "src_lo", "dst_hi", "dst_lo", "id", "protocol", "tunnels")),
        ("deadline", "i8"),
        ("pieces", "i8"),
        ("bad", "i8"),
        ("units", "i8"),  # units of 8 bytes that have arrived
        ("reach", "i8"),  # the furthest byte so far
        ("ended", "?"),
        ("link_broadcast", "?"),
    ],
    align=True,
)
# The slots are a ring, oldest first. A finished one has no pieces, and is passed over.
STATE = np.dtype([(name, "i8") for name in ("oldest", "next", "frames", "bytes", "base", "lost", "ts")])


class _Pool(NamedTuple):
    state: Array
    slots: Array
    bytes: Array
    units: Array


class Reassembler:
    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._pool = _Pool(
            np.zeros(1, STATE),
            np.zeros(SLOTS, SLOT),
            np.zeros((SLOTS, MAX_SIZE), np.uint8),
            np.zeros((SLOTS, MAX_SIZE // UNIT), np.uint8),
        )

    @property
    def waiting(self) -> bool:
        return bool(self._pool.state["oldest"][0] < self._pool.state["next"][0])

    def join(self, frames: Frames, packets: Array, last: bool = False) -> Frames:
        """A datagram that stays incomplete is given as far as it goes, like one cut by a snap length."""
        state = self._pool.state[0]
        state["frames"], state["bytes"], state["lost"], state["base"] = 0, 0, 0, len(frames.data)
        index = np.empty(len(packets) + SLOTS, FRAME)
        spill = np.empty(int(packets["captured"].sum()) + SLOTS * MAX_SIZE + len(index) * 64, np.uint8)
        tick = (frames.clock or 0) // 1000
        _join(frames.data, frames.index, packets, tick, last, self._pool, index, spill)
        self._counts["skipped: fragments without their first piece"] += int(state["lost"])
        data = np.concatenate([frames.data, spill[: state["bytes"]]]) if state["bytes"] else frames.data
        return Frames(data, index[: state["frames"]], frames.clock)


@kernel
def _join(
    data: Array, frames: Array, packets: Array, tick: int, last: bool, pool: _Pool, index: Array, spill: Array
) -> None:
    state = pool.state[0]
    for i in range(len(packets) + 1):
        more = i < len(packets)
        while state.oldest < state.next:
            slot = pool.slots[state.oldest % SLOTS]
            if slot.pieces:
                if slot.deadline < (packets[i].ts if more else tick):
                    state.ts = slot.deadline * 1000  # the same, whether a packet or a tick shows it
                elif state.next - state.oldest < SLOTS and (more or not last):
                    break
                _give(pool, state.oldest % SLOTS, index, spill)
            state.oldest += 1
        if not more:
            return
        state.ts = frames[i].ts
        if packets[i].outcome != p.FRAGMENT:
            index[state.frames] = frames[i]
            state.frames += 1
            continue
        number = _slot_of(pool, packets[i])
        if _add(pool, number, data, packets[i]):
            _give(pool, number, index, spill)


@parser
def _slot_of(pool: _Pool, packet: Record) -> int:
    state = pool.state[0]
    for position in range(state.next - 1, state.oldest - 1, -1):
        slot = pool.slots[position % SLOTS]
        if (
            slot.id == packet.fragment_id
            and slot.pieces
            and (slot.src_hi, slot.src_lo) == (packet.src_hi, packet.src_lo)
            and (slot.dst_hi, slot.dst_lo) == (packet.dst_hi, packet.dst_lo)
            and slot.tunnels == packet.tunnels
            and (slot.protocol == packet.protocol or packet.dst_hi)  # in IPv6 only the first piece's counts
        ):
            return position % SLOTS
    number = int(state.next % SLOTS)
    state.next += 1
    slot = pool.slots[number]
    for unit in range((slot.reach + UNIT - 1) // UNIT):
        pool.units[number, unit] = MISSING
    slot.src_hi, slot.src_lo, slot.dst_hi, slot.dst_lo = (
        packet.src_hi,
        packet.src_lo,
        packet.dst_hi,
        packet.dst_lo,
    )
    slot.id, slot.protocol, slot.tunnels = packet.fragment_id, packet.protocol, packet.tunnels
    slot.deadline, slot.link_broadcast = packet.ts + PATIENCE, packet.link_broadcast
    slot.bad, slot.units, slot.reach, slot.ended = 0, 0, 0, False
    return number


@parser
def _add(pool: _Pool, number: int, data: Array, packet: Record) -> bool:
    """Copy a piece in, where no earlier one lies. True if that completes the datagram."""
    slot = pool.slots[number]
    start = int(packet.fragment_offset)
    stop, captured = min(start + packet.size, MAX_SIZE), start + packet.captured
    bad = start + packet.size >= MAX_SIZE or (packet.more_fragments and packet.size % UNIT != 0)
    if start == 0 and pool.units[number, 0] == MISSING:
        slot.protocol = packet.protocol
    for at in range(start, stop, UNIT):
        unit_end = min(at + UNIT, stop)
        if pool.units[number, at // UNIT] != MISSING:
            bad = True
            continue
        slot.units += 1
        pool.units[number, at // UNIT] = CAPTURED if unit_end <= captured else UNCAPTURED
        known = min(unit_end, captured)
        for i in range(at, at + UNIT):  # the whole unit, so that nothing of an earlier datagram stays
            pool.bytes[number, i] = data[packet.payload + i - start] if i < known else 0
    slot.pieces += 1
    slot.bad += bad
    slot.reach = max(slot.reach, stop)
    slot.ended |= not packet.more_fragments
    return bool(slot.ended and slot.units * UNIT >= slot.reach)


@parser
def _give(pool: _Pool, number: int, index: Array, spill: Array) -> None:
    """Free the slot, and append its datagram as a frame."""
    state, slot = pool.state[0], pool.slots[number]
    pieces, slot.pieces = slot.pieces, 0
    captured = 0
    while captured < slot.reach and pool.units[number, captured // UNIT] == CAPTURED:
        captured = min(captured + UNIT, slot.reach)
    if not captured:
        state.lost += pieces
        return
    at = state.bytes
    for half, value in enumerate((slot.src_hi, slot.src_lo, slot.dst_hi, slot.dst_lo)):
        for i in range(8):
            spill[at + half * 8 + i] = value >> (56 - 8 * i) & 0xFF
    spill[at + 32], spill[at + 33], spill[at + 34] = slot.protocol, slot.tunnels, min(slot.bad, 255)
    spill[at + 35] = slot.link_broadcast
    for i in range(4):
        spill[at + 36 + i] = slot.id >> (24 - 8 * i) & 0xFF
    for i in range(captured):
        spill[at + p.DATAGRAM_HEADER + i] = pool.bytes[number, i]
    frame = index[state.frames]
    frame.ts, frame.offset, frame.link = state.ts, state.base + at, p.DATAGRAM_LINK
    frame.size, frame.wire_size = p.DATAGRAM_HEADER + captured, p.DATAGRAM_HEADER + slot.reach
    state.frames += 1
    state.bytes += frame.size
