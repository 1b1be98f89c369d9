"""The kernel that puts each packet to its connection."""

from sentinel.capture import packets as p
from sentinel.connections import layout as c
from sentinel.connections import tcp, timers
from sentinel.connections.openings import is_held_back, stop_waiting
from sentinel.connections.payload import MAX_PAYLOAD, Limits
from sentinel.connections.roles import is_ipv4, is_subnet_broadcast, opener_of
from sentinel.connections.sequence import is_blind, position
from sentinel.connections.streams import CELL_SIZE, CELLS_PER_SIDE, Stream, Streams, add_segment, pass_to
from sentinel.connections.timers import Tables
from sentinel.kernels import Array, Record, acquire, find, helper, kernel, mix

JITTER = 5 * c.SECOND
"""A packet that is older than the clock by more than this means that the capture's clock was set back."""
NO_TICK, LAST_TICK = -1, -2

# The most that one packet or timer can add to the payload buffers
STEP_CHUNKS = 2 * CELLS_PER_SIDE + 1
STEP_BYTES = 2 * CELLS_PER_SIDE * CELL_SIZE + MAX_PAYLOAD


@kernel
def track(
    tables: Tables, streams: Streams, limits: Limits, data: Array, packets: Array, at: int, tick: int
) -> int:
    """Take the packets from `at` on, then the tick. Returns where to go on if the output fills up, else -1.

    Timers fire in order between packets, so the rows do not depend on where batches are cut.
    """
    progress = tables.progress[0]
    while at < len(packets) + (tick != NO_TICK):
        if (
            progress.rows == len(tables.rows)
            or progress.chunks + STEP_CHUNKS > len(streams.chunks)
            or progress.bytes + STEP_BYTES > len(streams.bytes)
        ):
            return at
        is_packet = at < len(packets)
        if is_packet and packets[at].outcome != p.DECODED:
            at += 1
            continue
        closing = not is_packet and tick == LAST_TICK
        now = timers.NEVER - 1 if closing else _steady(progress, packets[at].ts if is_packet else tick)
        queue, due = timers.next_timer(tables)
        must_end = closing
        if due <= now:
            progress.clock = progress.clock if closing else max(progress.clock, due)
        else:
            progress.clock = progress.clock if closing else now
            if not is_packet or _take(tables, streams, limits, data, packets[at]):
                at += 1
                continue
            queue, must_end = timers.choose_victim(tables), True
            progress.evicted += queue == timers.RUNNING
        timers.fire(tables, streams, queue, must_end)
    return -1


@helper
def _steady(progress: Record, ts: int) -> int:
    """The time on a clock that never steps back."""
    off = ts + progress.skew - progress.clock
    if abs(off) > JITTER and abs(ts + progress.other_skew - progress.clock) <= JITTER:
        # Two clocks take turns, as with interfaces that disagree.
        progress.skew, progress.other_skew = progress.other_skew, progress.skew
    elif off < -JITTER:
        progress.skew, progress.other_skew = progress.clock - ts, progress.skew
        progress.steps_back += 1
    return int(min(max(progress.clock, ts + progress.skew), timers.NEVER // 2))


@helper
def _end_key(seed: int, hi: int, lo: int, port: int) -> int:
    return mix(seed, lo << 16 | port) if is_ipv4(hi, lo) else mix(mix(mix(~seed, hi), lo), port)


@helper
def _take(tables: Tables, streams: Streams, limits: Limits, data: Array, packet: Record) -> bool:
    """False if the packet needs a new connection and there is no room."""
    progress = tables.progress[0]
    source = _end_key(progress.seed, packet.src_hi, packet.src_lo, packet.src_port)
    target = _end_key(progress.seed, packet.dst_hi, packet.dst_lo, packet.dst_port)
    # The plain sum is the same both ways round.
    key = mix(source + (3 * target if packet.one_way else target), packet.protocol)
    slot = tables.keys.entries[find(tables.keys, key)].slot
    late_syn = slot and packet.flags & p.SYN and _take_late_syn(tables, limits, slot, packet)
    if not slot or (
        not late_syn and _is_past(tables.connections[slot], tables.sides[slot], packet, progress.clock)
    ):
        if not progress.free_slot and progress.slots_used + 1 == len(tables.connections):
            return False
        slot = _open(tables, limits, key, packet)
    connection, payload = tables.connections[slot], data[packet.payload :][: packet.captured]
    _count(streams, progress, connection, tables.sides[slot], slot, payload, packet)
    if packet.quoted_protocol:
        _link_error(tables, connection, packet)
    return True


@helper
def _take_late_syn(tables: Tables, limits: Limits, slot: int, packet: Record) -> bool:
    """If the packet is the connection's SYN, stored after its answer, make it the first packet."""
    connection, sides = tables.connections[slot], tables.sides[slot]
    role = _role(connection, packet.src_hi, packet.src_lo, packet.src_port)
    if not tcp.is_late_syn(packet, sides[role], sides[1 - role]):
        return False
    if role == c.RESPONDER:  # the ports misled us
        if connection.turns:
            return False
        spare = tables.sides[0]
        spare[1] = sides[0]
        sides[0] = sides[1]
        sides[1] = spare[1]
        spare[1] = spare[0]
        connection.first_ack, connection.first_ack_direct = 0, False
    connection.opener, connection.opening = c.ORIGINATOR, packet.flags
    if role == c.RESPONDER:
        _orient(connection, limits, packet)
    sides[c.ORIGINATOR].base = packet.seq
    if 0 < connection.ts - packet.ts <= JITTER:
        connection.head_start, connection.ts = connection.ts - packet.ts, packet.ts
    return True


@helper
def _is_past(connection: Record, sides: Array, packet: Record, now: int) -> bool:
    if timers.deadline(connection, sides[0], sides[1]) <= now:
        return True
    return bool(packet.protocol == p.TCP and tcp.starts_anew(packet, sides[0], sides[1]))


@helper
def _open(tables: Tables, limits: Limits, key: int, packet: Record) -> int:
    progress = tables.progress[0]
    slot = progress.free_slot
    if slot:
        progress.free_slot = tables.connections[slot].next
    else:
        progress.slots_used += 1
        slot = progress.slots_used
    # Slot 0 is never used, so it is the blank.
    tables.connections[slot] = tables.connections[0]
    tables.sides[slot, 0] = tables.sides[slot, 1] = tables.sides[0, 0]
    new = tables.connections[slot]
    progress.connections += 1
    new.id, new.ts, new.born, new.until = progress.connections, packet.ts, progress.clock, progress.clock
    new.protocol, new.one_way, new.opening = packet.protocol, packet.one_way, packet.flags
    new.opener, new.subnet_broadcast = opener_of(packet), is_subnet_broadcast(packet)
    new.undecided = packet.protocol == p.TCP and len(limits.openings) > 0
    _orient(new, limits, packet)
    new.entry = acquire(tables.keys, key)
    tables.keys.entries[new.entry].slot = slot
    timers.schedule(tables, timers.STARTING, slot)
    return int(slot)


@helper
def _orient(connection: Record, limits: Limits, packet: Record) -> None:
    """Name the two ends, from a packet of the connection's `opener`."""
    source, target = (
        (packet.src_hi, packet.src_lo, packet.src_port),
        (packet.dst_hi, packet.dst_lo, packet.dst_port),
    )
    connection.src_hi, connection.src_lo, connection.src_port = target if connection.opener else source
    connection.dst_hi, connection.dst_lo, connection.dst_port = source if connection.opener else target
    if packet.protocol in (p.TCP, p.UDP):
        connection.payload_limit = limits.by_port[int(packet.protocol == p.UDP), connection.dst_port]


@helper
def _role(connection: Record, hi: int, lo: int, port: int) -> int:
    same = lo == connection.src_lo and port == connection.src_port and hi == connection.src_hi
    return c.ORIGINATOR if same else c.RESPONDER


@helper
def _count(
    streams: Streams,
    progress: Record,
    connection: Record,
    sides: Array,
    slot: int,
    payload: Array,
    packet: Record,
) -> None:
    role = _role(connection, packet.src_hi, packet.src_lo, packet.src_port)
    from_originator = role == c.ORIGINATOR
    side, peer = sides[role], sides[1 - role]
    side.packets += 1
    if connection.verified and is_blind(side, peer, packet):
        return
    connection.last = progress.clock
    if min(side.state, peer.state) < tcp.CLOSED:
        connection.until = progress.clock
    connection.bad_fragments += packet.bad_fragments
    connection.subnet_broadcast &= packet.link_broadcast
    connection.urgent += packet.flags & p.URG != 0
    if from_originator and not packet.flags & p.RST:
        connection.zero_window = packet.zero_window
    side.took_part |= not packet.flags & p.RST
    stream, other = (
        Stream(progress, connection, side, slot, role),
        Stream(progress, connection, peer, slot, 1 - role),
    )
    before = at = side.top
    if packet.protocol == p.TCP:
        tcp.follow(connection, side, peer, from_originator, packet)
        at = position(side, packet.seq) - (not packet.flags & p.SYN)
        if peer.held:  # acknowledged bytes that we missed will not be sent again
            if connection.undecided and connection.leader != role and peer.acked - 1 > connection.lead_size:
                stop_waiting(streams, stream, other)
            if not connection.undecided:
                pass_to(streams, other, peer.acked - 1)
    else:
        side.top += packet.size
    if packet.size and not packet.flags & p.RST:
        if side.top > before:
            _note_turn(connection, role, progress.clock)
        if connection.undecided and is_held_back(streams, stream, other, at, payload, packet.size):
            return
        if side.passed < connection.payload_limit:
            add_segment(streams, stream, at, payload, packet.size)


@helper
def _note_turn(connection: Record, role: int, now: int) -> None:
    if role != connection.speaker or not connection.turns:
        connection.greeted |= not connection.turns and role == c.RESPONDER
        connection.speaker, connection.turn_began, connection.turn_segments = role, now, 0
        connection.turns += 1
    connection.turn_last = now
    connection.turn_segments += 1


@helper
def _link_error(tables: Tables, error: Record, packet: Record) -> None:
    """One ICMP error for each packet that we saw is an answer to it, and no attack by its sender."""
    seed = tables.progress[0].seed
    source = _end_key(seed, packet.dst_hi, packet.dst_lo, packet.quoted_src_port)
    target = _end_key(seed, packet.quoted_dst_hi, packet.quoted_dst_lo, packet.quoted_dst_port)
    slot = tables.keys.entries[find(tables.keys, mix(source + target, packet.quoted_protocol))].slot
    cause = tables.connections[slot]
    side = tables.sides[slot, _role(cause, packet.dst_hi, packet.dst_lo, packet.quoted_src_port)]
    if side.bounced < side.packets:  # never so in the blank slot
        side.bounced += 1
        error.solicited += 1
        cause.unreachable |= (
            packet.src_port == (3 if packet.protocol == p.ICMP else 1) and not cause.established
        )
