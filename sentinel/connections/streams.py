"""Payload for the extractors that ask for it: in order, without repeats, and with its gaps marked."""

from typing import NamedTuple

import numpy as np

from sentinel.connections.layout import ORIGINATOR
from sentinel.kernels import Array, Record, helper, parser

CELLS, CELL_SIZE = 4096, 2048
"""Room for segments that came early, among all connections."""
CELLS_PER_SIDE = 32
CELL = np.dtype([("position", "i8"), ("size", "i4"), ("next", "i4")])


class Streams(NamedTuple):
    cells: Array
    """Each side's are a list, sorted by position. Cell 0 stands for "none"."""
    cell_bytes: Array
    chunks: Array
    bytes: Array
    openings: Array


class Stream(NamedTuple):
    """One direction of one connection."""

    progress: Record
    connection: Record
    side: Record
    slot: int
    role: int


@helper
def add_segment(streams: Streams, stream: Stream, at: int, data: Array, size: int) -> None:
    """`data` is what the capture has of `size` bytes at stream position `at`."""
    side = stream.side
    if at >= stream.connection.payload_limit:
        return
    if at > side.passed and hold(streams, stream, at, data):
        return
    pass_to(streams, stream, at)
    _give(streams, stream, at, data)
    pass_to(streams, stream, at + size)


@helper
def pass_to(streams: Streams, stream: Stream, at: int) -> None:
    """Wait no longer for bytes before `at`, and give the held segments that are next in line."""
    side, progress = stream.side, stream.progress
    while side.held and streams.cells[side.held].position <= max(at, side.passed):
        number = side.held
        cell = streams.cells[number]
        _give(streams, stream, cell.position, streams.cell_bytes[number * CELL_SIZE :][: cell.size])
        side.held, cell.next, progress.free_cell = cell.next, progress.free_cell, number
        side.held_count -= 1
    side.passed = max(side.passed, at)


@helper
def hold(streams: Streams, stream: Stream, at: int, data: Array) -> bool:
    """Keep a segment for later. False if there is no room for all of it."""
    for start in range(0, max(len(data), 1), CELL_SIZE):
        if not _hold_piece(streams, stream, at + start, data[start : start + CELL_SIZE]):
            return False
    return True


@parser
def _hold_piece(streams: Streams, stream: Stream, at: int, data: Array) -> bool:
    side, progress = stream.side, stream.progress
    room = progress.free_cell or progress.cells_used + 1 < CELLS
    if side.held_count == CELLS_PER_SIDE or not room:
        return False
    number = progress.free_cell
    if number:
        progress.free_cell = streams.cells[number].next
    else:
        progress.cells_used += 1
        number = progress.cells_used
    for i in range(len(data)):
        streams.cell_bytes[number * CELL_SIZE + i] = data[i]
    before, after = 0, side.held
    while after and streams.cells[after].position <= at:
        before, after = after, streams.cells[after].next
    cell = streams.cells[number]
    cell.position, cell.size, cell.next = at, len(data), after
    if before:
        streams.cells[before].next = number
    else:
        side.held = number
    side.held_count += 1
    return True


@helper
def _give(streams: Streams, stream: Stream, at: int, data: Array) -> None:
    side, connection, progress = stream.side, stream.connection, stream.progress
    start, stop = max(at, side.passed), min(at + len(data), connection.payload_limit)
    if start >= stop:
        return
    # Slices clip to their arrays, so this copy stays in bounds without a check for each byte.
    source, target = data[start - at : stop - at], streams.bytes[progress.bytes :]
    for i in range(min(len(source), len(target))):
        target[i] = source[i]
    chunk = streams.chunks[progress.chunks]
    chunk.connection, chunk.slot, chunk.row = connection.id, stream.slot, progress.rows
    chunk.position, chunk.gap, chunk.offset, chunk.size = (
        start,
        start - side.given,
        progress.bytes,
        stop - start,
    )
    chunk.port, chunk.protocol, chunk.lead = connection.dst_port, connection.protocol, connection.lead
    chunk.clock = progress.clock
    chunk.lead_size, chunk.from_originator = connection.lead_size, stream.role == ORIGINATOR
    progress.chunks += 1
    progress.bytes += stop - start
    side.given = side.passed = stop
