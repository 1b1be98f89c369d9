"""TCP as Zeek follows it: a state for each side, bytes by sequence number, and `conn_state`."""

from sentinel.capture.packets import ACK, FIN, RST, SYN
from sentinel.connections import layout as c
from sentinel.kernels import Record, helper

SILENT, SYN_SENT, PARTIAL, ESTABLISHED, CLOSED, RESET = range(6)
NEAR = 1 << 20
"""How far from its stream a sequence number may be and still be believed."""
MISSED = 1 << 26
"""How far both streams may have gone on while the capture lost packets."""


@helper
def position(side: Record, number: int) -> int:
    """A 32-bit sequence number as the nearest position in the side's stream. Its SYN is at 0."""
    ahead = (number - side.base - side.top) & 0xFFFFFFFF
    return int(side.top + ahead - (1 << 32 if ahead >= 1 << 31 else 0))


@helper
def starts_anew(packet: Record, orig: Record, resp: Record) -> bool:
    """Whether the packet opens another connection on the same addresses and ports."""
    if not packet.flags & SYN or (packet.flags & ACK and orig.state != SILENT):
        return False
    opener = resp if packet.flags & ACK else orig
    return bool(orig.state >= CLOSED or resp.state >= CLOSED or packet.seq != opener.base)


@helper
def is_blind(side: Record, peer: Record, packet: Record) -> bool:
    """Whether the packet's sender shows that it knows neither stream's place, like a forger off the path."""
    ahead = position(side, packet.seq) - side.top
    if abs(ahead) <= NEAR:
        return False
    acked = position(peer, packet.ack) - peer.top
    return not (packet.flags & ACK and (abs(acked) <= NEAR or (0 < ahead <= MISSED and 0 < acked <= MISSED)))


@helper
def follow(connection: Record, side: Record, peer: Record, from_originator: bool, packet: Record) -> None:
    flags = packet.flags
    if side.state == SILENT:
        _anchor(side, packet.seq if flags & SYN else packet.seq - 1)
    end = position(side, packet.seq) + packet.size + (flags & SYN != 0) + (flags & FIN != 0)
    if side.state != RESET and not (flags & (SYN | RST) and end - side.top > NEAR):
        side.top = max(side.top, end)
    if flags & ACK and peer.state == SILENT:
        _anchor(peer, packet.ack - 1)
    elif flags & ACK and not flags & RST:
        acked = position(peer, packet.ack)
        if packet.ack:  # zero is far more often a broken stack than the real number
            peer.acked = max(peer.acked, acked)
        if 0 < acked <= peer.top:
            _prove(connection, peer, from_originator, packet)
    side.flags |= flags
    _change_state(side, peer, from_originator, packet)


@helper
def _anchor(side: Record, base: int) -> None:
    side.base, side.top, side.acked = base & 0xFFFFFFFF, 0, 0


@helper
def _prove(connection: Record, peer: Record, from_originator: bool, packet: Record) -> None:
    """The packet acknowledges bytes that we saw its peer send. Twice over, that is a handshake.

    Only the very number of the SYN-ACK verifies it: a server's resets echo numbers of a forger's
    choosing, and anyone can wrap both halves of a made-up handshake in a tunnel header.
    """
    if not from_originator and packet.flags & SYN and peer.flags & SYN:
        connection.answered_syn = True
        if not packet.tunnels:
            connection.challenge = (packet.seq + 1) & 0xFFFFFFFF
    elif from_originator and connection.answered_syn and not packet.flags & SYN:
        connection.established = True
        if packet.ack == connection.challenge and packet.ack and not packet.tunnels:
            connection.verified = True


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
            side.state = ESTABLISHED if peer.state == ESTABLISHED else SYN_SENT
        elif flags & SYN:
            side.state = ESTABLISHED
            if peer.state == SYN_SENT:
                peer.state = ESTABLISHED
        elif flags & ACK and peer.state == ESTABLISHED:  # only the first SYN was missed
            side.state = ESTABLISHED
        elif from_originator or packet.size or peer.state != SYN_SENT:
            side.state = PARTIAL
    elif side.state == PARTIAL and peer.state == SILENT and flags & (SYN | ACK) == SYN:
        side.state = SYN_SENT


@helper
def payload_bytes(side: Record) -> int:
    return int(max(0, max(side.top, side.acked) - 1 - (side.flags & FIN != 0)))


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
