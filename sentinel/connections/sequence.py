"""Where a TCP sequence number lies in its stream, and whether to believe it."""

from sentinel.capture.packets import ACK, FIN, RST, SYN
from sentinel.kernels import Record, helper

NEAR = 1 << 20
"""How far from its stream a sequence number may be and still be believed at once."""
MISSED = 1 << 26
"""How far both streams may have gone on while the capture lost packets."""
MAX_DOUBT = 8


@helper
def anchor(side: Record, base: int) -> None:
    side.base, side.top, side.acked, side.doubt = base & 0xFFFFFFFF, 0, 0, 0


@helper
def position(side: Record, number: int) -> int:
    """A 32-bit sequence number as the nearest position in the side's stream. Its SYN is at 0."""
    reach = max(side.top, side.acked)
    ahead = (number - side.base - reach) & 0xFFFFFFFF
    return int(reach + ahead - (1 << 32 if ahead >= 1 << 31 else 0))


@helper
def follow_unseen(side: Record, ack: int, goes_on: bool) -> None:
    """Acknowledgements that advance in steps show the bytes of a side whose packets are out of sight."""
    if goes_on and 0 <= position(side, ack) - side.acked <= NEAR:
        side.acked = position(side, ack)
    else:
        anchor(side, ack - 1)


@helper
def payload_bytes(side: Record) -> int:
    return int(max(0, max(side.top, side.acked) - 1 - side.fin_counted))


@helper
def is_blind(side: Record, peer: Record, packet: Record) -> bool:
    """Whether the packet's sender shows that it knows neither stream's place, like a forger off the path."""
    ahead = position(side, packet.seq) - side.top
    if abs(ahead) <= NEAR:
        return False
    acked = position(peer, packet.ack) - peer.top
    return not (packet.flags & ACK and (abs(acked) <= NEAR or (0 < ahead <= MISSED and 0 < acked <= MISSED)))


@helper
def note_sent(connection: Record, side: Record, packet: Record) -> None:
    flags, start = packet.flags, position(side, packet.seq)
    if flags & SYN and start and side.flags & SYN:  # a second SYN-ACK, which the client may never take up
        return
    length, reach = packet.size + (flags & SYN != 0) + (flags & FIN != 0), max(side.top, side.acked)
    unsure = reach <= 1 and not connection.established
    if start - reach > NEAR or (unsure and start < -NEAR):
        earlier = side.stray
        if flags & (SYN | RST) or not _is_confirmed(side, start + length, False):
            return
        if unsure and not 0 < start <= MISSED:  # no bytes were lost: we had the stream's start wrong
            origin = min(earlier, start) - 1
            anchor(side, side.base + origin)
            start -= origin
    side.top = max(side.top, start + length)
    side.fin_counted |= flags & FIN != 0


@helper
def note_acknowledged(connection: Record, side: Record, packet: Record) -> None:
    """The packet is from the side's peer."""
    acked, reach = position(side, packet.ack), max(side.top, side.acked)
    # Zero is far more often a broken stack than the real number. A SYN-ACK may answer an older SYN.
    if not packet.ack or (packet.flags & SYN and acked > side.top):
        return
    if abs(acked - reach) > NEAR and reach <= 1 and not connection.established:
        # Until a side has sent data, only its own packets can show that it is somewhere else.
        side.stray, side.stray_is_ack, side.doubt = acked, True, 1
    elif acked - reach <= NEAR or _is_confirmed(side, acked, True):
        side.acked = max(side.acked, acked)


@helper
def _is_confirmed(side: Record, far: int, is_ack: bool) -> bool:
    """Whether a position far from the stream agrees with the last such one.

    After lost packets, the sender goes on from the new place and its peer acknowledges it. A stray
    packet stays alone. Each one that disagrees takes one more that agrees, so random numbers never pass.
    """
    step = far - side.stray
    if is_ack != side.stray_is_ack:
        agrees = abs(step) <= NEAR
    elif not step and side.doubt:  # a repeat proves nothing
        return False
    else:
        agrees = 0 < step <= (MISSED if 0 < side.stray - max(side.top, side.acked) <= MISSED else NEAR)
    side.doubt = side.doubt - 1 if agrees and side.doubt else min(side.doubt + 1, MAX_DOUBT)
    side.stray, side.stray_is_ack = far, is_ack
    if side.doubt:
        return False
    side.fin_counted = side.flags & FIN != 0
    return True
