"""Packet headers as bytes. Addresses are packed: 4 bytes for IPv4, 16 for IPv6."""

import struct

ICMP, TCP, UDP, ICMP6 = 1, 6, 17, 58
CHECKSUM_AT = {ICMP: 2, ICMP6: 2, TCP: 16, UDP: 6}
HOP_LIMIT = 64


def checksum(data: bytes) -> bytes:
    # 2**16 is 1 modulo 0xFFFF, so one division sums all the 16-bit words.
    total = int.from_bytes(data + b"\0" * (len(data) % 2)) % 0xFFFF
    return (0xFFFF - total).to_bytes(2)


def ip_packet(source: bytes, target: bytes, protocol: int, body: bytes) -> bytes:
    """An IP packet around `body`, whose checksum field is zero and gets filled in."""
    at = CHECKSUM_AT[protocol]
    pseudo_header = b"" if protocol == ICMP else source + target + struct.pack("!HH", protocol, len(body))
    body = body[:at] + checksum(pseudo_header + body) + body[at + 2 :]
    if len(source) == 16:
        return struct.pack("!IHBB", 6 << 28, len(body), protocol, HOP_LIMIT) + source + target + body
    head = struct.pack("!BxHxxHBB", 0x45, 20 + len(body), 0x4000, HOP_LIMIT, protocol)
    return head + checksum(head + source + target) + source + target + body


def ethernet_frame(source: bytes, target: bytes, packet: bytes) -> bytes:
    """A frame between locally administered hardware addresses, made from the IP addresses."""
    kind = b"\x86\xdd" if len(source) == 16 else b"\x08\x00"
    return b"\x02\x00" + target[-4:] + b"\x02\x00" + source[-4:] + kind + packet
