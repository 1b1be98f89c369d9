"""The layers below IP. Each function steps over one header in `data[at:end]`."""

from sentinel.capture import packets as p
from sentinel.capture.packets import Step
from sentinel.capture.wire import be16, be32, read16, read32, u8
from sentinel.kernels import Array, parser

# ARP, wake-on-LAN, DEC MOP, RARP, AppleTalk, IPX, flow control, LACP, PPPoE discovery, HomePlug,
# 802.1X, LLDP, PTP, CFM, Realtek loop detection, IEEE 1905 and Ethernet loopback
NEVER_IP = (
    *(0x0806, 0x0842, 0x6002, 0x8035, 0x809B, 0x80F3, 0x8137, 0x8808, 0x8809, 0x8863, 0x887B, 0x88E1),
    *(0x8912, 0x888E, 0x88CC, 0x88F7, 0x8902, 0x8899, 0x893A, 0x9000),
)
PACKET_BROADCAST = 1


@parser
def first_layer(link: int) -> int:
    """The layer that a pcap LINKTYPE_ number stands for."""
    if link == 1:
        return p.ETHERNET
    if link in (12, 14, 101, 228, 229):
        return p.RAW_IP
    if link in (0, 108):
        return p.LOOPBACK
    if link in (9, 50):
        return p.PPP
    for number, layer in (
        (113, p.COOKED),
        (276, p.COOKED2),
        (51, p.PPPOE),
        (105, p.WIFI),
        (127, p.RADIOTAP),
        (239, p.NFLOG),
        (p.DATAGRAM_LINK, p.DATAGRAM),
    ):
        if link == number:
            return layer
    return p.UNKNOWN_LINK


@parser
def ethertype_layer(ethertype: int) -> int:
    if ethertype == 0x0800:
        return p.IPV4
    if ethertype == 0x86DD:
        return p.IPV6
    if ethertype in (0x8100, 0x88A8, 0x9100):
        return p.VLAN
    if ethertype in (0x8847, 0x8848):
        return p.MPLS
    if ethertype == 0x8864:
        return p.PPPOE
    if ethertype == 0x880B:
        return p.PPP
    if ethertype == 0x6558:
        return p.ETHERNET
    if ethertype == 0x894F:
        return p.NSH
    if ethertype <= 1500:  # a length, as in IEEE 802.3
        return p.LLC
    return p.NOT_IP if ethertype in NEVER_IP else p.UNKNOWN_ETHERTYPE


@parser
def next_protocol_layer(number: int) -> int:
    """By the numbers that VXLAN-GPE and the Network Service Header share."""
    return (p.IPV4, p.IPV6, p.ETHERNET, p.NSH, p.MPLS)[number - 1] if 1 <= number <= 5 else p.NOT_IP


@parser
def step_link(layer: int, data: Array, at: int, end: int) -> Step:
    if layer == p.ETHERNET:
        return _typed(data, at, end, 12, 14)
    if layer == p.VLAN:
        return _typed(data, at, end, 2, 4)
    if layer == p.COOKED:
        return _typed(data, at, end, 14, 16)
    if layer == p.COOKED2:
        return _typed(data, at, end, 0, 20)
    if at + 4 > end:
        return p.CUT, at
    if layer == p.RAW_IP:
        return _ip_version(data, at), at
    if layer == p.LOOPBACK:  # the family is in the byte order and numbering of the capturing system
        return p.RAW_IP, at + 4
    if layer == p.LLC:
        return _typed(data, at, end, 6, 8) if be32(data, at) == 0xAAAA0300 else (p.NOT_IP, at)
    if layer == p.MPLS:
        return _mpls(data, at, end)
    if layer == p.NSH:
        return next_protocol_layer(u8(data, at + 3)), at + 4 * (u8(data, at + 1) & 0x3F)
    if layer == p.PPPOE:
        return p.PPP if u8(data, at + 1) == 0 else p.NOT_IP, at + 6
    if layer == p.PPP:
        return _ppp(data, at)
    if layer == p.NFLOG:
        return _nflog(data, at, end)
    if layer == p.RADIOTAP:
        return p.WIFI, at + read16(data, at + 2, False)
    return _wifi(data, at, end)


@parser
def is_for_all(layer: int, data: Array, at: int, end: int) -> bool:
    """Whether the header shows a broadcast. Not multicast, which clusters also use for a unicast address."""
    if at + 22 > end:
        return False
    if layer == p.WIFI:  # on its way to the access point, the destination is the third address
        at += 16 if u8(data, at + 1) & 1 else 4
    elif layer in (p.COOKED, p.COOKED2):
        return u8(data, at + (1 if layer == p.COOKED else 10)) == PACKET_BROADCAST
    elif layer != p.ETHERNET:
        return False
    return be16(data, at) == 0xFFFF and be32(data, at + 2) == 0xFFFFFFFF


@parser
def _typed(data: Array, at: int, end: int, field: int, size: int) -> Step:
    """A header of fixed size with an EtherType in it."""
    if at + size > end:
        return p.CUT, at
    layer = ethertype_layer(be16(data, at + field))
    return layer, at + (field if layer == p.UNKNOWN_ETHERTYPE else size)


@parser
def _ip_version(data: Array, at: int) -> int:
    version = u8(data, at) >> 4
    return p.IPV4 if version == 4 else p.IPV6 if version == 6 else p.NOT_IP


@parser
def _mpls(data: Array, at: int, end: int) -> Step:
    if not u8(data, at + 2) & 1:
        return p.MPLS, at + 4
    if at + 5 <= end and u8(data, at + 4) >> 4 == 0:  # a pseudowire's control word
        return p.ETHERNET, at + 8
    return p.RAW_IP, at + 4


@parser
def _ppp(data: Array, at: int) -> Step:
    if be16(data, at) == 0xFF03:
        at += 2
    size = 1 if u8(data, at) & 1 else 2  # an odd first byte is a compressed protocol field
    protocol = u8(data, at) if size == 1 else be16(data, at)
    if protocol in (0x21, 0x57):
        return p.RAW_IP, at + size
    return p.MPLS if protocol == 0x281 else p.NOT_IP, at + size


@parser
def _nflog(data: Array, at: int, end: int) -> Step:
    at += 4
    while at + 4 <= end:
        # Attributes are in the writer's byte order, and their types are small.
        big_endian = u8(data, at + 2) & 0x3F == 0
        size = read16(data, at, big_endian)
        if read16(data, at + 2, big_endian) == 9:
            return p.RAW_IP, at + 4
        if size < 4:
            return p.MALFORMED, at
        at += (size + 3) & ~3
    return p.CUT, at


@parser
def _wifi(data: Array, at: int, end: int) -> Step:
    kind, flags = u8(data, at), u8(data, at + 1)
    if kind & 0x4F != 0x08:  # management, control or an empty data frame
        return p.NOT_IP, at
    if flags & 0x40:
        return p.ENCRYPTED, at
    size = 30 if flags & 3 == 3 else 24
    aggregated = False
    if kind & 0x80:  # quality of service
        aggregated = at + size < end and u8(data, at + size) & 0x80 != 0
        size += 6 if flags & 0x80 else 2
    if size % 4 and at + size + 6 <= end and read32(data, at + size + 2, True) == 0xAAAA0300:
        size += 2  # some drivers pad the header
    return p.LLC, at + size + (14 if aggregated else 0)
