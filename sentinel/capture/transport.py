"""TCP, UDP and ICMP, and the tunnels that take their place."""

from sentinel.capture import packets as p
from sentinel.capture.network import set_payload, skip_extensions
from sentinel.capture.packets import Step
from sentinel.capture.tunnels import gre, udp_tunnel
from sentinel.capture.wire import be16, be32, be64, u8
from sentinel.kernels import Array, Record, parser

IP_IN_IP, IPV6_IN_IP, GRE, ETHER_IP, MPLS_IN_IP = 4, 41, 47, 97, 137

# Requests and their replies
ICMP_PAIRS = ((8, 0), (13, 14), (15, 16), (10, 9), (17, 18))
ICMP6_PAIRS = ((128, 129), (130, 131), (133, 134), (135, 136), (139, 140), (144, 145))


@parser
def step_transport(data: Array, packet: Record, open_udp_tunnels: bool) -> Step:
    """Decode what the IP packet carries. A tunnel gives the layer inside it."""
    outcome = p.TRANSPORT if packet.protocol == p.TCP else skip_extensions(data, packet)
    at, protocol = packet.payload, packet.protocol
    end, wire_end = at + packet.captured, at + packet.size
    if outcome != p.TRANSPORT:
        return outcome, at
    if protocol == p.TCP:
        return _tcp(data, at, end, wire_end, packet), at
    if protocol in (IP_IN_IP, IPV6_IN_IP):
        return p.RAW_IP, at
    if protocol == ETHER_IP:
        return p.ETHERNET, at + 2
    if protocol == MPLS_IN_IP:
        return p.MPLS, at
    if protocol not in (p.UDP, p.ICMP, p.ICMP6, GRE):
        return p.OTHER_PROTOCOL, at
    if at + 8 > end:
        return p.CUT, at
    if protocol == GRE:
        return gre(data, at, end)
    set_payload(packet, at + 8, end, wire_end)
    if protocol != p.UDP:
        _icmp(data, at, end, packet)
        return p.DECODED, at
    packet.src_port, packet.dst_port = be16(data, at), be16(data, at + 2)
    length = be16(data, at + 4)
    if length >= 8:  # zero in a jumbogram
        set_payload(packet, at + 8, end, min(at + length, wire_end))
    if not open_udp_tunnels:
        return p.DECODED, at
    return udp_tunnel(data, at + 8, end, packet.src_port, packet.dst_port)


@parser
def _tcp(data: Array, at: int, end: int, wire_end: int, packet: Record) -> int:
    if at + 14 > end:  # the rest of the header may fall to a short snap length
        return p.CUT
    header = (u8(data, at + 12) >> 4) * 4
    if header < 20 or at + header > wire_end:
        return p.MALFORMED
    packet.src_port, packet.dst_port = be16(data, at), be16(data, at + 2)
    packet.seq, packet.ack, packet.flags = be32(data, at + 4), be32(data, at + 8), u8(data, at + 13)
    packet.zero_window = at + 16 <= end and be16(data, at + 14) == 0
    set_payload(packet, at + header, end, wire_end)
    return p.DECODED


@parser
def _icmp(data: Array, at: int, end: int, packet: Record) -> None:
    kind = u8(data, at)
    partner = _icmp_partner(packet.protocol, kind)
    packet.one_way = partner < 0
    packet.src_port, packet.dst_port = kind, u8(data, at + 1) if partner < 0 else partner
    if kind in (3, 4, 5, 11, 12) if packet.protocol == p.ICMP else kind < 128:
        _quote(data, at + 8, end, packet)


@parser
def _icmp_partner(protocol: int, kind: int) -> int:
    if protocol == p.ICMP:
        for request, reply in ICMP_PAIRS:
            if kind in (request, reply):
                return request + reply - kind
    else:
        for request, reply in ICMP6_PAIRS:
            if kind in (request, reply):
                return request + reply - kind
    return -1


@parser
def _quote(data: Array, at: int, end: int, packet: Record) -> None:
    if packet.protocol == p.ICMP and at + 24 <= end:
        protocol, ports = u8(data, at + 9), at + (u8(data, at) & 15) * 4
        packet.quoted_dst_hi, packet.quoted_dst_lo = 0, p.MAPPED | be32(data, at + 16)
    elif packet.protocol == p.ICMP6 and at + 44 <= end:
        protocol, ports = u8(data, at + 6), at + 40
        packet.quoted_dst_hi, packet.quoted_dst_lo = be64(data, at + 24), be64(data, at + 32)
    else:
        return
    if ports + 4 <= end:
        packet.quoted_protocol = protocol
        packet.quoted_src_port, packet.quoted_dst_port = be16(data, ports), be16(data, ports + 2)
        if protocol in (p.ICMP, p.ICMP6):
            packet.quoted_src_port = u8(data, ports)
            packet.quoted_dst_port = _icmp_partner(protocol, u8(data, ports))
