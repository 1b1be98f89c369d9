"""A decoded packet, and the reasons for which a frame gives none."""

import numpy as np

ICMP, TCP, UDP, ICMP6 = 1, 6, 17, 58
FIN, SYN, RST, PSH, ACK, URG = 1, 2, 4, 8, 16, 32

MAPPED = 0xFFFF << 32
"""An address is two 64-bit halves. IPv4 is ::ffff:a.b.c.d, so its low half has these bits."""

PACKET = np.dtype(
    [
        ("ts", "i8"),  # microseconds since the epoch
        ("src_hi", "i8"),
        ("src_lo", "i8"),
        ("dst_hi", "i8"),
        ("dst_lo", "i8"),
        ("payload", "i8"),  # where the payload starts in the frames' data
        ("size", "i4"),  # payload bytes on the wire
        ("captured", "i4"),
        ("seq", "u4"),
        ("ack", "u4"),
        ("src_port", "u2"),  # for ICMP: the type
        ("dst_port", "u2"),  # for ICMP: the type that answers it, or else the code
        ("protocol", "u1"),
        ("zero_window", "?"),
        ("flags", "u1"),
        ("outcome", "i1"),
        ("one_way", "?"),  # an ICMP message that nothing answers
        ("link_broadcast", "?"),  # the innermost link layer sent it to every station
        ("tunnels", "u1"),
        ("bad_fragments", "u1"),
        # An ICMP error quotes the packet that caused it.
        ("quoted_protocol", "u1"),
        ("quoted_src_port", "u2"),
        ("quoted_dst_port", "u2"),
        ("quoted_dst_hi", "i8"),
        ("quoted_dst_lo", "i8"),
        # A fragment's piece is its payload.
        ("fragment_id", "u4"),
        ("fragment_offset", "u2"),
        ("more_fragments", "?"),
    ],
    align=True,
)

# How decoding ends. The layers that it passes through on the way are positive numbers.
DECODED, FRAGMENT, NOT_IP, OTHER_PROTOCOL, CUT, MALFORMED, ENCRYPTED, TOO_DEEP = range(0, -8, -1)
UNKNOWN_LINK, UNKNOWN_ETHERTYPE = -8, -9
SKIP_CAUSES = {
    FRAGMENT: "fragments nested too deep",
    NOT_IP: "not IP",
    OTHER_PROTOCOL: "not TCP, UDP or ICMP",
    CUT: "headers cut short",
    MALFORMED: "malformed headers",
    ENCRYPTED: "encrypted Wi-Fi",
    TOO_DEEP: "too many nested headers",
    UNKNOWN_LINK: "unknown link type",
    UNKNOWN_ETHERTYPE: "unknown EtherType",
}

ETHERNET, VLAN, MPLS, PPPOE, PPP, LLC, COOKED, COOKED2, LOOPBACK, NFLOG, RADIOTAP, WIFI = range(1, 13)
RAW_IP, IPV4, IPV6, DATAGRAM, TRANSPORT, NSH = range(13, 19)

DATAGRAM_LINK = -1
"""The link type of a reassembled datagram: addresses, protocol, tunnels, bad fragments, broadcast and id."""
DATAGRAM_HEADER = 40

Step = tuple[int, int]
"""The next layer or the outcome, and where it starts."""
