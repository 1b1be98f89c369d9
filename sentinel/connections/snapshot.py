"""A connection as it stands, written out as a row."""

from sentinel.capture.packets import TCP, UDP
from sentinel.connections import layout as c
from sentinel.connections import tcp
from sentinel.connections.roles import is_broadcast, is_ipv4, sender_of
from sentinel.connections.sequence import payload_bytes
from sentinel.kernels import Array, Record, helper, kernel, mix


@helper
def write_snapshot(row: Record, progress: Record, connection: Record, sides: Array, event: int) -> None:
    orig, resp = sides[c.ORIGINATOR], sides[c.RESPONDER]
    row.event, row.connection = event, connection.id
    row.clock, row.start_clock = progress.clock, connection.born
    row.time, row.ts = (progress.clock - progress.skew) / c.SECOND, connection.ts / c.SECOND
    row.elapsed = (connection.until - connection.born + connection.head_start) / c.SECOND
    row.src_hi, row.src_lo, row.src_port = connection.src_hi, connection.src_lo, connection.src_port
    row.dst_hi, row.dst_lo, row.dst_port = connection.dst_hi, connection.dst_lo, connection.dst_port
    row.protocol, row.one_way, row.opening = connection.protocol, connection.one_way, connection.opening
    row.orig_packets, row.resp_packets = orig.packets, resp.packets
    row.orig_flags, row.resp_flags = orig.flags, resp.flags
    row.turns, row.greeted, row.zero_window = connection.turns, connection.greeted, connection.zero_window
    waiting = connection.speaker == c.ORIGINATOR
    row.unanswered_segments = waiting * connection.turn_segments
    row.unanswered_seconds = waiting * (connection.turn_last - connection.turn_began) / c.SECOND
    row.solicited, row.unreachable = connection.solicited, connection.unreachable
    row.urgent_packets, row.bad_fragments = connection.urgent, connection.bad_fragments
    row.verified = connection.verified
    row.trust = 2 if row.verified else 1 if connection.established else 0
    _write_outcome(row, connection, orig, resp)
    sender = sender_of(connection, orig)
    _write_sender(row, progress.seed, sender == c.RESPONDER)
    row.broadcast |= connection.subnet_broadcast
    row.new_packets = sides[sender].packets - sides[sender].reported
    orig.reported, resp.reported = orig.packets, resp.packets


@helper
def _write_outcome(row: Record, connection: Record, orig: Record, resp: Record) -> None:
    if connection.protocol == TCP:
        row.orig_bytes, row.resp_bytes = payload_bytes(orig), payload_bytes(resp)
        row.state = tcp.conn_state(connection, orig, resp)
        return
    row.orig_bytes, row.resp_bytes, row.state = orig.top, resp.top, c.OTH
    if connection.protocol == UDP:
        row.state = c.S0 if not resp.packets else c.SF if orig.packets else c.SHR


@helper
def _write_sender(row: Record, seed: int, reverse: bool) -> None:
    src, dst = (row.src_hi, row.src_lo), (row.dst_hi, row.dst_lo)
    sender, receiver = (dst, src) if reverse else (src, dst)
    row.reversed, row.broadcast = reverse, is_broadcast(receiver[0], receiver[1])
    # One IPv6 host can use every address of its /64. Within a /64, addresses are all that tell hosts apart.
    whole_prefix = sender[0] != receiver[0] and not is_ipv4(sender[0], sender[1]) and not row.broadcast
    prefix = mix(seed, sender[0])
    row.sender_key = ~prefix if whole_prefix else mix(prefix, sender[1])
    row.receiver_key = mix(mix(seed, receiver[0]), receiver[1])


@kernel
def write_senders(rows: Array, seed: int) -> None:
    """The same for rows that did not come from the tracker, given their addresses and `reversed`."""
    for i in range(len(rows)):
        _write_sender(rows[i], seed, rows[i].reversed)
