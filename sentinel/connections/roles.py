"""Which end is the originator, and which is the sender whom behaviour is put down to."""

import numpy as np

from sentinel.capture.packets import ACK, MAPPED, SYN, TCP, UDP
from sentinel.connections.layout import ORIGINATOR, RESPONDER
from sentinel.kernels import Record, helper

_TCP_SERVERS = [
    21, 22, 23, 25, 53, 80, 81, 88, 110, 135, 139, 143, 389, 443, 445, 465, 502, 563, 585, 587, 614, 631, 636,
    989, 990, 992, 993, 995, 1080, 1433, 1883, 2811, 3128, 3268, 3306, 3389, 5222, 5223, 5269, 5432, 6379,
    6666, 6667, 6668, 6669, 8000, 8080, 8888, 20000,
]  # fmt: skip
_UDP_SERVERS = [
    53, 67, 88, 123, 137, 161, 162, 389, 443, 514, 1812, 3389, 3544, 4011, 4789, 5060, 5353, 5355, 6081,
]  # fmt: skip
SERVES = np.zeros(max(_TCP_SERVERS) + 1, np.uint8)
SERVES[_TCP_SERVERS] |= 1
SERVES[_UDP_SERVERS] |= 2


@helper
def opener_of(packet: Record) -> int:
    """The role of whoever sent a connection's first packet. Mid-stream, the ports decide."""
    if is_broadcast(packet.dst_hi, packet.dst_lo) or is_subnet_broadcast(packet):
        return ORIGINATOR
    if packet.protocol == TCP and packet.flags & SYN:
        return RESPONDER if packet.flags & ACK else ORIGINATOR
    if not _serves(packet.protocol, packet.src_port):
        return ORIGINATOR
    # Most often a subnet's broadcast address, though not every link layer shows it
    if packet.protocol == UDP and is_ipv4(packet.dst_hi, packet.dst_lo) and packet.dst_lo & 255 == 255:
        return ORIGINATOR
    if _serves(packet.protocol, packet.dst_port):
        return RESPONDER if packet.protocol == TCP and packet.src_port < packet.dst_port else ORIGINATOR
    return RESPONDER


@helper
def _serves(protocol: int, port: int) -> bool:
    return bool(port < len(SERVES) and SERVES[port] & (1 if protocol == TCP else 2 if protocol == UDP else 0))


@helper
def is_ipv4(hi: int, lo: int) -> bool:
    return hi == 0 and lo >> 32 == MAPPED >> 32


@helper
def is_broadcast(hi: int, lo: int) -> bool:
    """Multicast, or IPv4's limited broadcast."""
    if is_ipv4(hi, lo):
        return lo >> 28 & 15 == 14 or lo & 0xFFFFFFFF == 0xFFFFFFFF
    return hi >> 56 & 0xFF == 0xFF


@helper
def is_subnet_broadcast(packet: Record) -> bool:
    """A datagram that the link sent to all, for an address that can be the last of a subnet.

    The link's word alone is not enough, or a scanner could hide its probes in broadcast frames.
    """
    if not packet.link_broadcast or packet.protocol == TCP:
        return False
    return bool(is_ipv4(packet.dst_hi, packet.dst_lo) and packet.dst_lo & 3 == 3)


@helper
def sender_of(connection: Record, orig: Record) -> int:
    """The originator, unless it was only named so and sent nothing but resets."""
    return RESPONDER if connection.opener == RESPONDER and not orig.took_part else ORIGINATOR
