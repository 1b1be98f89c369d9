"""Picks TCP connections by their first bytes, which may come in pieces or late.

Until those bytes show whether any extractor wants the connection, its segments are held.
"""

from sentinel.connections.streams import CELL_SIZE, Stream, Streams, hold, pass_to
from sentinel.kernels import Array, Record, helper

LEAD = 4
"""The longest opening."""


@helper
def is_held_back(streams: Streams, stream: Stream, other: Stream, at: int, data: Array, size: int) -> bool:
    """Take a segment of an undecided connection. False if it is decided, and the segment is still to give."""
    connection = stream.connection
    if at + size <= 0:  # such as a keep-alive's byte
        return True
    if not stream.side.held and not other.side.held:
        connection.leader = stream.role
    leads = connection.leader == stream.role
    first, second = (stream, other) if leads else (other, stream)
    own = data if leads else data[:0]
    _read_lead(streams, first, 0, at, own)
    if len(data) == size and _may_yet_match(streams.openings, connection) and hold(streams, stream, at, data):
        return True
    _decide(streams, first, second, at, own)
    return False


@helper
def stop_waiting(streams: Streams, stream: Stream, other: Stream) -> None:
    """Decide by the bytes that are held, since the missing ones will not come."""
    first, second = (stream, other) if stream.connection.leader == stream.role else (other, stream)
    _decide(streams, first, second, 0, streams.cell_bytes[:0])


@helper
def _decide(streams: Streams, first: Stream, second: Stream, at: int, data: Array) -> None:
    connection, start = first.connection, at
    if first.side.held and (not len(data) or streams.cells[first.side.held].position < at):
        start = streams.cells[first.side.held].position
    _read_lead(streams, first, max(start, 0), at, data)
    for i in range(len(streams.openings)):
        opening = streams.openings[i]
        if opening.length <= connection.lead_size and connection.lead & opening.mask == opening.lead:
            connection.payload_limit = max(connection.payload_limit, opening.size)
    connection.undecided = False
    pass_to(streams, first, 0)
    pass_to(streams, second, 0)


@helper
def _read_lead(streams: Streams, stream: Stream, start: int, at: int, data: Array) -> None:
    """The bytes from `start` up to the first that is missing, out of the held segments and `data` at `at`."""
    lead, size, number = 0, 0, stream.side.held
    while size < LEAD:
        place = start + size
        while number and streams.cells[number].position + streams.cells[number].size <= place:
            number = streams.cells[number].next
        if number and streams.cells[number].position <= place:
            byte = streams.cell_bytes[number * CELL_SIZE + place - streams.cells[number].position]
        elif at <= place < at + len(data):
            byte = data[place - at]
        else:
            break
        size += 1
        lead |= byte << 8 * (LEAD - size)
    stream.connection.lead, stream.connection.lead_size = lead, size


@helper
def _may_yet_match(openings: Array, connection: Record) -> bool:
    unknown, found = 8 * (LEAD - connection.lead_size), False
    for i in range(len(openings)):
        if openings[i].length > connection.lead_size:
            found |= openings[i].lead >> unknown == connection.lead >> unknown
    return found
