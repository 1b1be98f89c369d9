"""The three packets of a TCP handshake, in whatever order the capture stored them.

Only the very number of a SYN-ACK verifies a client: a server's resets echo numbers of a forger's
choosing, and anyone can wrap both halves of a made-up handshake in a tunnel header.
"""

from sentinel.capture.packets import ACK, RST, SYN
from sentinel.connections.layout import OFFERS
from sentinel.connections.sequence import anchor, position
from sentinel.kernels import Record, helper


@helper
def shake(connection: Record, orig: Record, resp: Record, from_originator: bool, packet: Record) -> None:
    flags, direct = packet.flags & (SYN | ACK | RST), not packet.tunnels
    if from_originator and flags == ACK:
        if not connection.first_ack or (direct and not connection.first_ack_direct):
            connection.first_ack, connection.first_ack_direct = packet.ack, direct
        _complete(connection, orig, resp, packet.ack, direct)
    elif flags & SYN and not flags & RST:
        if not from_originator and flags & ACK and 0 < position(orig, packet.ack) <= max(orig.top, 1):
            _note_offer(connection, (packet.seq + 1) & 0xFFFFFFFF, direct)
        # The client's ACK may have been stored first. Only one is kept, so a forger has one guess.
        if connection.first_ack:
            _complete(connection, orig, resp, connection.first_ack, connection.first_ack_direct)


@helper
def _note_offer(connection: Record, number: int, direct: bool) -> None:
    """A server may answer each repeated SYN with a new number. The first and the latest few are kept."""
    if direct and not connection.offers_direct:
        connection.offer_count, connection.offers_direct = 0, True
    if direct != connection.offers_direct or _was_offered(connection, number):
        return
    if connection.offer_count == OFFERS:
        connection.offer_count -= 1
        for i in range(1, OFFERS - 1):
            connection.offers[i] = connection.offers[i + 1]
    connection.offers[connection.offer_count] = number
    connection.offer_count += 1


@helper
def _was_offered(connection: Record, number: int) -> bool:
    found = False
    for i in range(connection.offer_count):
        found |= connection.offers[i] == number
    return found


@helper
def _complete(connection: Record, orig: Record, resp: Record, ack: int, direct: bool) -> None:
    if not connection.offer_count or not orig.flags & SYN:
        return
    if _was_offered(connection, ack):
        connection.verified = direct and connection.offers_direct and ack != 0
        if position(resp, ack) != 1 and (connection.verified or not connection.established):
            anchor(resp, ack - 1)
            resp.top = 1
    connection.established |= 0 < position(resp, ack) <= resp.top
