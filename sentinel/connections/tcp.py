"""TCP as Zeek follows it: a state for each side, bytes by sequence number, and `conn_state`."""

from sentinel.capture.packets import ACK, FIN, RST, SYN
from sentinel.connections import layout as c
from sentinel.connections.handshake import shake
from sentinel.connections.sequence import anchor, follow_unseen, note_acknowledged, note_sent, payload_bytes
from sentinel.kernels import Record, helper

SILENT, SYN_SENT, PARTIAL, ESTABLISHED, CLOSED, RESET = range(6)


@helper
def starts_anew(packet: Record, orig: Record, resp: Record) -> bool:
    """Whether the packet opens another connection on the same addresses and ports."""
    if not packet.flags & SYN or (packet.flags & ACK and orig.state != SILENT):
        return False
    opener = resp if packet.flags & ACK else orig
    return bool(orig.state >= CLOSED or resp.state >= CLOSED or packet.seq != opener.base)


@helper
def is_late_syn(packet: Record, side: Record, peer: Record) -> bool:
    """Whether this is the SYN that the connection's packets followed, before any row has told of them."""
    if packet.flags & (SYN | ACK | RST | FIN) != SYN or side.flags & SYN or side.reported or peer.reported:
        return False
    known = side.packets or peer.flags & ACK
    return bool(known and (side.base - packet.seq) & 0xFFFFFFFF <= (0 if side.top > 1 else packet.size))


@helper
def follow(connection: Record, side: Record, peer: Record, from_originator: bool, packet: Record) -> None:
    flags = packet.flags
    if side.state == SILENT:
        anchor(side, packet.seq if flags & SYN else packet.seq - 1)
    if side.state != RESET:
        note_sent(connection, side, packet)
    # What a SYN-ACK acknowledged is kept, to know its SYN by.
    if flags & ACK and peer.state == SILENT and (flags & SYN or not side.flags & SYN):
        follow_unseen(peer, packet.ack, side.flags & ACK and not flags & (SYN | RST))
    side.flags |= flags
    if not connection.verified:
        orig, resp = (side, peer) if from_originator else (peer, side)
        shake(connection, orig, resp, from_originator, packet)
    if flags & (ACK | RST) == ACK and peer.state != SILENT:
        note_acknowledged(connection, peer, packet)
    _change_state(side, peer, from_originator, packet)


@helper
def _change_state(side: Record, peer: Record, from_originator: bool, packet: Record) -> None:
    flags = packet.flags
    if flags & RST:
        if side.state != CLOSED or peer.state != CLOSED:  # after both FINs a reset changes nothing
            side.state = RESET
    elif flags & FIN and side.state < CLOSED:
        if side.state >= PARTIAL and peer.state == RESET and peer.flags & FIN:
            peer.state = CLOSED
        side.state = CLOSED
    elif side.state == SILENT:
        if flags & SYN and from_originator:
            side.state = ESTABLISHED if peer.flags & SYN else SYN_SENT
        elif flags & SYN:
            side.state = ESTABLISHED
            if peer.state == SYN_SENT:
                peer.state = ESTABLISHED
        elif flags & ACK and peer.state == ESTABLISHED:  # only the first SYN was missed
            side.state = ESTABLISHED
        elif from_originator or packet.size or peer.state != SYN_SENT:
            side.state = PARTIAL
    elif side.state == PARTIAL and flags & SYN:  # stored after packets that followed it
        if peer.flags & SYN:
            side.state = ESTABLISHED
            if peer.state == SYN_SENT:
                peer.state = ESTABLISHED
        elif peer.state == SILENT and not flags & ACK:
            side.state = SYN_SENT


@helper
def conn_state(connection: Record, orig: Record, resp: Record) -> int:
    orig_unseen, resp_unseen = orig.state in (SILENT, PARTIAL), resp.state in (SILENT, PARTIAL)
    if resp.state == RESET:
        if orig.state == SYN_SENT or (orig.state == RESET and payload_bytes(orig) + payload_bytes(resp) == 0):
            return c.REJ
        return c.RSTRH if orig_unseen else c.RSTR
    if orig.state == RESET:
        if not resp_unseen:
            return c.RSTO
        return c.RSTOS0 if connection.opening & SYN and not orig.flags & FIN else c.OTH
    if orig.state == CLOSED:
        return c.SF if resp.state == CLOSED else c.SH if resp_unseen else c.S2
    if resp.state == CLOSED:
        return c.SHR if orig_unseen else c.S3
    if orig.state == SYN_SENT and resp.state == SILENT:
        return c.S0
    return c.S1 if orig.state == ESTABLISHED and resp.state == ESTABLISHED else c.OTH


@helper
def is_over(orig: Record, resp: Record) -> bool:
    """Closed both ways, reset, or closed by the only side that was ever heard."""
    high, low = max(orig.state, resp.state), min(orig.state, resp.state)
    return bool(high == RESET or (high == CLOSED and low in (CLOSED, SILENT)))
