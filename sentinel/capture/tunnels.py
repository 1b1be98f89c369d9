"""Tunnel and mirror headers. Each function gives the layer inside, and where that starts."""

from sentinel.capture import packets as p
from sentinel.capture.links import ethertype_layer, next_protocol_layer
from sentinel.capture.packets import Step
from sentinel.capture.wire import be16, u8
from sentinel.kernels import Array, parser

VXLAN, LINUX_VXLAN, VXLAN_GPE, GENEVE, GRE_IN_UDP, MPLS_IN_UDP = 4789, 8472, 4790, 6081, 4754, 6635
TZSP, JUNIPER_MIRROR, GTP_U, L2TP, CAPWAP_DATA = 37008, 30030, 2152, 1701, 5247
NO_TUNNEL = p.DECODED, 0


@parser
def gre(data: Array, at: int, end: int) -> Step:
    flags, kind = be16(data, at), be16(data, at + 2)
    at += 4
    for present in (0x8000, 0x2000, 0x1000, 0x0080):  # checksum, key, sequence, acknowledgement
        at += 4 if flags & present else 0
    if kind == 0x88BE:  # ERSPAN: type II has a sequence number and a header, type I neither
        return p.ETHERNET, at + (8 if flags & 0x1000 else 0)
    if kind == 0x22EB:  # ERSPAN type III, whose last bit announces a longer header
        return (p.CUT, at) if at + 12 > end else (p.ETHERNET, at + (20 if u8(data, at + 11) & 1 else 12))
    layer = ethertype_layer(kind)
    return p.NOT_IP if layer == p.UNKNOWN_ETHERTYPE else layer, at


@parser
def udp_tunnel(data: Array, at: int, end: int, src_port: int, dst_port: int) -> Step:
    """What a UDP payload carries, or DECODED if it is no tunnel's."""
    if at + 12 > end:
        return NO_TUNNEL
    layer, inside = _by_port(data, at, end, dst_port)
    if layer <= p.DECODED and src_port in (L2TP, CAPWAP_DATA):  # their servers answer to the client's port
        layer, inside = _l2tp(data, at, end) if src_port == L2TP else _capwap(data, at)
    return (layer, inside) if layer > p.DECODED else NO_TUNNEL


@parser
def _by_port(data: Array, at: int, end: int, port: int) -> Step:
    if port in (VXLAN, LINUX_VXLAN) and u8(data, at) & 0x08:
        return p.ETHERNET, at + 8
    if port == VXLAN_GPE and not u8(data, at) & 0x30:
        return next_protocol_layer(u8(data, at + 3)) if u8(data, at) & 0x04 else p.ETHERNET, at + 8
    if port == GENEVE and u8(data, at) >> 6 == 0:
        return ethertype_layer(be16(data, at + 2)), at + 8 + (u8(data, at) & 0x3F) * 4
    if port == GRE_IN_UDP:
        return gre(data, at, end)
    if port == MPLS_IN_UDP:
        return p.MPLS, at
    if port == JUNIPER_MIRROR:
        return p.PPP if be16(data, at + 8) == 0xFF03 else p.RAW_IP, at + 8
    if port == TZSP:
        return _tzsp(data, at, end)
    if port == GTP_U:
        return _gtp(data, at, end)
    if port == L2TP:
        return _l2tp(data, at, end)
    return _capwap(data, at) if port == CAPWAP_DATA else NO_TUNNEL


@parser
def _tzsp(data: Array, at: int, end: int) -> Step:
    link = be16(data, at + 2)
    if u8(data, at) != 1 or u8(data, at + 1) > 1 or link not in (1, 18):  # version 1, with a packet
        return NO_TUNNEL
    at += 4
    while at + 2 <= end:
        tag = u8(data, at)
        if tag == 1:  # the last
            return p.ETHERNET if link == 1 else p.WIFI, at + 1
        at += 2 + u8(data, at + 1) if tag else 1  # padding has no length
    return NO_TUNNEL


@parser
def _gtp(data: Array, at: int, end: int) -> Step:
    flags = u8(data, at)
    if flags >> 4 != 3 or u8(data, at + 1) != 255:  # version 1, with a user's packet
        return NO_TUNNEL
    at += 12 if flags & 7 else 8
    while flags & 4 and u8(data, at - 1):  # each header's last byte announces the next extension
        size = 4 * u8(data, at) if at < end else 0
        if not size or at + size > end:
            return NO_TUNNEL
        at += size
    return p.RAW_IP, at


@parser
def _l2tp(data: Array, at: int, end: int) -> Step:
    flags = be16(data, at)
    at += 6 + (2 if flags & 0x4000 else 0) + (4 if flags & 0x0800 else 0)  # length, sequence numbers
    if flags & 0x800F != 2 or at + 2 > end:  # version 2, with data
        return NO_TUNNEL
    return p.PPP, at + (2 + be16(data, at) if flags & 0x0200 else 0)  # padding


@parser
def _capwap(data: Array, at: int) -> Step:
    words = u8(data, at + 1) >> 3
    if u8(data, at) or words < 2 or u8(data, at + 3) & 0x88:  # encrypted, a fragment or a keep-alive
        return NO_TUNNEL
    return p.WIFI if u8(data, at + 2) & 1 else p.ETHERNET, at + 4 * words
