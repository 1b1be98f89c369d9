"""Telling a capture of exports from an ordinary one, by its first frames."""

import struct
from collections.abc import Iterator
from contextlib import suppress

from sentinel_flows.netflow.messages import HEADERS, is_export, version_of

PCAP_ORDERS = {
    magic.to_bytes(4)[::step]: order
    for magic in (0xA1B2C3D4, 0xA1B23C4D)
    for order, step in ((">", 1), ("<", -1))
}
PCAPNG, INTERFACE_BLOCK, PACKET_BLOCK = b"\n\r\r\n", 1, 6
LINKS = {1: (12, 14), 113: (14, 16), 276: (0, 20)}
"""Where the EtherType and the payload start: Ethernet, and Linux's two kinds of cooked capture."""
BARE_LINKS = {0: 4, 108: 4, 12: 0, 101: 0, 228: 0, 229: 0}
"""Where the IP header starts: loopback and raw IP."""
VLANS, IP_TYPES = (b"\x81\x00", b"\x88\xa8"), (b"\x08\x00", b"\x86\xdd")
UDP, FRAGMENT = 17, 44
UNREACHABLE = ((1, 3), (58, 1))
"""The protocol and type of what answers an export when no collector listens."""
EXPORTS_PER_OTHER = 10
"""A network's own traffic may hold some exports. Taking it for their capture would hide all the rest."""
MOST_OTHERS = 20


def carries_exports(head: bytes) -> bool:
    exports = others = 0
    with suppress(struct.error, IndexError):  # the head ends anywhere
        for link, frame in _frames(head):
            verdict = _is_export(_ip_packet(link, frame))
            exports += verdict is True
            others += verdict is False
            if others > MOST_OTHERS:
                return False
    return exports > 0 and exports >= others * EXPORTS_PER_OTHER


def _frames(head: bytes) -> Iterator[tuple[int, bytes]]:
    if order := PCAP_ORDERS.get(head[:4]):
        link, at = struct.unpack_from(order + "I", head, 20)[0] & 0xFFFF, 24
        while (end := at + 16 + struct.unpack_from(order + "I", head, at + 8)[0]) <= len(head):
            yield link, head[at + 16 : end]
            at = end
    elif head.startswith(PCAPNG):
        order, links, at = "<" if head[8] == 0x4D else ">", [], 0
        while True:
            kind, size = struct.unpack_from(order + "II", head, at)
            if not 12 <= size <= len(head) - at:
                return
            if kind == INTERFACE_BLOCK:
                links.append(struct.unpack_from(order + "H", head, at + 8)[0])
            elif kind == PACKET_BLOCK:
                interface, captured = struct.unpack_from(order + "I8xI", head, at + 8)
                yield links[interface], head[at + 28 : at + 28 + captured]
            at += size


def _ip_packet(link: int, frame: bytes) -> bytes:
    if link not in LINKS:
        return frame[BARE_LINKS.get(link, len(frame)) :]
    kind, payload = LINKS[link]
    while frame[kind : kind + 2] in VLANS:
        kind, payload = payload + 2, payload + 4
    return frame[payload:] if frame[kind : kind + 2] in IP_TYPES else b""


def _is_export(packet: bytes) -> bool | None:
    """None for a packet that says nothing either way."""
    if not packet:
        return None
    if len(packet) < 28:
        return False
    if packet[0] >> 4 == 4:
        protocol, body, piece = packet[9], packet[(packet[0] & 15) * 4 :], int.from_bytes(packet[6:8])
        later, more = piece & 0x1FFF, piece & 0x2000
    elif packet[6] == FRAGMENT and len(packet) >= 48:
        protocol, body, later, more = packet[40], packet[48:], int.from_bytes(packet[42:44]) >> 3, 1
    else:
        protocol, body, later, more = packet[6], packet[40:], 0, 0
    if (later and protocol == UDP) or (body and (protocol, body[0]) in UNREACHABLE):
        return None
    if protocol != UDP:
        return False
    data = body[8 : int.from_bytes(body[4:6])]
    return (None if version_of(data) in HEADERS else False) if more else is_export(data)
