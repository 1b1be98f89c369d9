"""Owns the tracking kernel's tables, and hands out its output in batches."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sentinel.capture.packets import PACKET
from sentinel.capture.stream import Decoded
from sentinel.connections import layout as c
from sentinel.connections.payload import Limits, Payload
from sentinel.connections.streams import CELL, CELL_SIZE, CELLS, Streams
from sentinel.connections.timers import QUEUE, Tables
from sentinel.connections.track import LAST_TICK, NO_TICK, STEP_BYTES, track
from sentinel.kernels import Array, new_table

BATCH_ROWS = 1 << 16


@dataclass
class Tracked:
    snapshots: Array
    payload: Payload
    clock: float
    """Packet time, in seconds since the epoch. Every row before it has been given."""
    steady_clock: int


def track_connections(
    batches: Iterable[Decoded],
    limits: Limits,
    capacity: int,
    counts: Counter[str],
    seed: int,
) -> Iterator[Tracked]:
    """Snapshots of the connections: when a batch is full, at each tick of a live source, and at the end."""
    tracker = _Tracker(limits, capacity, counts, seed)
    for frames, packets in batches:
        yield from tracker.feed(
            frames.data, packets, NO_TICK if frames.clock is None else frames.clock // 1000
        )
    yield from tracker.feed(np.empty(0, np.uint8), np.empty(0, PACKET), LAST_TICK)


class _Tracker:
    def __init__(self, limits: Limits, capacity: int, counts: Counter[str], seed: int) -> None:
        self._limits, self._counts = limits, counts
        self._tables = Tables(
            np.zeros(1, c.PROGRESS),
            np.zeros(2, QUEUE),
            new_table(capacity, [("slot", "i4")]),
            np.zeros(capacity + 1, c.CONNECTION),
            np.zeros((capacity + 1, 2), c.SIDE),
            np.empty(BATCH_ROWS, c.SNAPSHOT),
        )
        self._streams = Streams(
            np.zeros(CELLS, CELL),
            np.zeros(CELLS * CELL_SIZE, np.uint8),
            np.empty(2 * BATCH_ROWS, c.CHUNK),
            np.empty(16 * STEP_BYTES, np.uint8),
            limits.openings,
        )
        self._progress = self._tables.progress[0]
        self._progress["seed"] = seed

    def feed(self, data: Array, packets: Array, tick: int) -> Iterator[Tracked]:
        at = 0
        while at >= 0:
            at = track(self._tables, self._streams, self._limits, data, packets, at, tick)
            if at >= 0 or tick != NO_TICK:
                yield self._output()

    def _output(self) -> Tracked:
        progress = self._progress
        rows, chunks, size = (int(progress[name]) for name in ("rows", "chunks", "bytes"))
        self._counts["connections"] = int(progress["connections"])
        self._counts["evicted: connections"] = int(progress["evicted"])
        self._counts["clock steps back"] = int(progress["steps_back"])
        progress["rows"] = progress["chunks"] = progress["bytes"] = 0
        snapshots, data = self._take_rows(rows), self._streams.bytes[:size].copy()
        payload = Payload(rows, _copy(self._streams.chunks[:chunks]), data, _snapshots=snapshots)
        clock = int(progress["clock"])
        return Tracked(snapshots, payload, (clock - int(progress["skew"])) / c.SECOND, clock)

    def _take_rows(self, count: int) -> Array:
        rows = self._tables.rows
        if count < len(rows):
            return _copy(rows[:count])
        self._tables = self._tables._replace(rows=np.empty_like(rows))
        return rows


def _copy(records: Array) -> Array:
    # As bytes: NumPy copies padded records field by field.
    return records.view(np.uint8).copy().view(records.dtype)
