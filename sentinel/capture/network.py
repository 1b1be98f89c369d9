"""IPv4 and IPv6. Each function fills in the addresses and the payload's place and size."""

from sentinel.capture import packets as p
from sentinel.capture.wire import be16, be32, be64, u8
from sentinel.kernels import Array, Record, parser

HOP_BY_HOP, ROUTING, FRAGMENT_HEADER, AUTHENTICATION, DESTINATION_OPTIONS = 0, 43, 44, 51, 60
MAX_EXTENSIONS = 32


@parser
def set_payload(packet: Record, at: int, end: int, wire_end: int) -> None:
    """The payload runs from `at` to `wire_end`, and the capture has it up to `end`."""
    packet.payload = at
    packet.size = wire_end - at
    packet.captured = max(0, min(end, wire_end) - at)


@parser
def ipv4(data: Array, at: int, end: int, wire_end: int, packet: Record) -> int:
    if at + 20 > end:
        return p.CUT
    header = (u8(data, at) & 15) * 4
    # Segmentation offload leaves the length at zero.
    length = be16(data, at + 2) or wire_end - at
    if u8(data, at) >> 4 != 4 or header < 20 or length < header:
        return p.MALFORMED
    packet.src_hi, packet.src_lo = 0, p.MAPPED | be32(data, at + 12)
    packet.dst_hi, packet.dst_lo = 0, p.MAPPED | be32(data, at + 16)
    packet.protocol = u8(data, at + 9)
    set_payload(packet, at + header, end, at + length)
    fragment = be16(data, at + 6)
    if fragment & 0x3FFF:
        return _fragment(packet, be16(data, at + 4), (fragment & 0x1FFF) * 8, fragment & 0x2000 != 0)
    return p.TRANSPORT


@parser
def ipv6(data: Array, at: int, end: int, wire_end: int, packet: Record) -> int:
    if at + 40 > end:
        return p.CUT
    if u8(data, at) >> 4 != 6:
        return p.MALFORMED
    _addresses(data, at + 8, packet)
    packet.protocol = u8(data, at + 6)
    length = be16(data, at + 4)  # zero in a jumbogram or an offloaded segment
    set_payload(packet, at + 40, end, at + 40 + length if length else wire_end)
    return p.TRANSPORT


@parser
def datagram(data: Array, at: int, end: int, wire_end: int, packet: Record) -> int:
    """A datagram that was put together from its fragments."""
    _addresses(data, at, packet)
    packet.protocol, packet.tunnels = u8(data, at + 32), u8(data, at + 33)
    packet.bad_fragments, packet.link_broadcast = u8(data, at + 34), u8(data, at + 35) != 0
    set_payload(packet, at + p.DATAGRAM_HEADER, end, wire_end)
    return p.TRANSPORT


@parser
def skip_extensions(data: Array, packet: Record) -> int:
    """Move the payload past extension headers, up to the transport or a fragment's piece."""
    end, wire_end = packet.payload + packet.captured, packet.payload + packet.size
    for _ in range(MAX_EXTENSIONS):
        kind, at = packet.protocol, packet.payload
        if kind not in (HOP_BY_HOP, ROUTING, FRAGMENT_HEADER, AUTHENTICATION, DESTINATION_OPTIONS):
            return p.TRANSPORT
        if at + 8 > end:
            return p.CUT
        units = u8(data, at + 1)
        size = (
            8 if kind == FRAGMENT_HEADER else (units + 2) * 4 if kind == AUTHENTICATION else (units + 1) * 8
        )
        if at + size > wire_end:
            return p.MALFORMED
        packet.protocol = u8(data, at)
        set_payload(packet, at + size, end, wire_end)
        if kind == ROUTING and at + size <= end:
            _final_destination(data, at, size, packet)
        elif kind == FRAGMENT_HEADER and be16(data, at + 2) & 0xFFF9:  # else it is the only piece
            place = be16(data, at + 2)
            return _fragment(packet, be32(data, at + 4), place & 0xFFF8, place & 1 != 0)
    return p.TOO_DEEP


@parser
def _final_destination(data: Array, at: int, size: int, packet: Record) -> None:
    """While a routing header has hops left, the address in the IPv6 header is only the next of them."""
    kind = u8(data, at + 2)
    if u8(data, at + 3) and size >= 24 and kind in (0, 2, 4):
        final = at + 8 if kind == 4 else at + size - 16  # segment routing lists the hops backwards
        packet.dst_hi, packet.dst_lo = be64(data, final), be64(data, final + 8)
        packet.tunnels = max(packet.tunnels, 1)  # as in a tunnel, the sender is free to make it up


@parser
def _addresses(data: Array, at: int, packet: Record) -> None:
    packet.src_hi, packet.src_lo = be64(data, at), be64(data, at + 8)
    packet.dst_hi, packet.dst_lo = be64(data, at + 16), be64(data, at + 24)


@parser
def _fragment(packet: Record, identifier: int, offset: int, more: bool) -> int:
    packet.fragment_id, packet.fragment_offset, packet.more_fragments = identifier, offset, more
    return p.FRAGMENT
