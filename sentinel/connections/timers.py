"""When connections are reported and when they end.

Each connection has one timer. It first fires a second after the first packet, and then every five.
With only two delays, two first-in, first-out queues keep all timers in order.
"""

from typing import NamedTuple

import numpy as np

from sentinel.capture.packets import TCP
from sentinel.connections import layout as c
from sentinel.connections import tcp
from sentinel.connections.openings import stop_waiting
from sentinel.connections.snapshot import write_snapshot
from sentinel.connections.streams import Stream, Streams, pass_to
from sentinel.kernels import Array, Record, Table, helper, release

START_DELAY, REVIEW_PERIOD = c.SECOND, 5 * c.SECOND
ATTEMPT_TIMEOUT = LINGER = 5 * c.SECOND
TCP_IDLE, OTHER_IDLE = 300 * c.SECOND, 60 * c.SECOND
NEVER = 1 << 62

STARTING, RUNNING = 0, 1
QUEUE = np.dtype([("head", "i8"), ("tail", "i8")])
SPARED = 8
"""Established connections passed over, at most, in looking for one to evict."""


class Tables(NamedTuple):
    progress: Array
    queues: Array
    keys: Table
    """Each key's entry has the `slot` of the connection that now owns those addresses and ports."""
    connections: Array
    sides: Array
    rows: Array


@helper
def deadline(connection: Record, orig: Record, resp: Record) -> int:
    """When the connection ends unless another packet comes. The timeouts are Zeek's."""
    if connection.protocol != TCP:
        return int(connection.last + OTHER_IDLE)
    if orig.state == tcp.SYN_SENT and resp.state == tcp.SILENT and orig.top <= 1:
        return int(connection.born + ATTEMPT_TIMEOUT)
    return int(connection.until + LINGER if tcp.is_over(orig, resp) else connection.last + TCP_IDLE)


@helper
def schedule(tables: Tables, queue_number: int, slot: int) -> None:
    queue, connection = tables.queues[queue_number], tables.connections[slot]
    connection.due = tables.progress[0].clock + (START_DELAY if queue_number == STARTING else REVIEW_PERIOD)
    connection.next = 0
    if queue.head:
        tables.connections[queue.tail].next = slot
    else:
        queue.head = slot
    queue.tail = slot


@helper
def next_timer(tables: Tables) -> tuple[int, int]:
    """The queue whose timer is next, and when."""
    starting, running = tables.queues[STARTING].head, tables.queues[RUNNING].head
    start = tables.connections[starting].due if starting else NEVER
    review = tables.connections[running].due if running else NEVER
    return (STARTING, start) if start <= review else (RUNNING, review)


@helper
def fire(tables: Tables, streams: Streams, queue_number: int, must_end: bool) -> None:
    """Handle the first connection of a queue."""
    slot = tables.queues[queue_number].head
    connection, sides, progress = tables.connections[slot], tables.sides[slot], tables.progress[0]
    tables.queues[queue_number].head = connection.next
    packets = sides[0].packets + sides[1].packets
    replaced = tables.keys.entries[connection.entry].slot != slot
    if queue_number == STARTING:
        event = c.START
    elif must_end or replaced or deadline(connection, sides[0], sides[1]) <= progress.clock:
        event = c.END
        orig, resp = (
            Stream(progress, connection, sides[0], slot, 0),
            Stream(progress, connection, sides[1], slot, 1),
        )
        if connection.undecided and (sides[0].held or sides[1].held):
            stop_waiting(streams, orig, resp)
        pass_to(streams, orig, NEVER)
        pass_to(streams, resp, NEVER)
    else:
        event = c.UPDATE
    if event != c.UPDATE or packets != connection.reported:
        write_snapshot(tables.rows[progress.rows], progress, connection, sides, event)
        tables.rows[progress.rows].slot = slot
        progress.rows += 1
    # A handshake that is then held open in silence is worth one update.
    connection.reported = -1 if event == c.START and connection.established else packets
    if event != c.END:
        schedule(tables, RUNNING, slot)
        return
    if not replaced:
        tables.keys.entries[connection.entry].slot = 0
    release(tables.keys, connection.entry)
    connection.next, progress.free_slot = progress.free_slot, slot


@helper
def choose_victim(tables: Tables) -> int:
    """The queue to fire to make room. Floods of half-open connections push out their own kind first."""
    queue = tables.queues[RUNNING]
    for _ in range(SPARED):
        slot = queue.head
        if not slot or not tables.connections[slot].established:
            return RUNNING if slot else STARTING
        if slot == queue.tail:
            break
        queue.head = tables.connections[slot].next
        schedule(tables, RUNNING, slot)
    waiting = tables.queues[STARTING].head
    return STARTING if waiting and not tables.connections[waiting].established else RUNNING
