"""From frames to packets, one for each."""

import numpy as np

from sentinel.capture import packets as p
from sentinel.capture.frames import Frames
from sentinel.capture.links import first_layer, is_for_all, step_link
from sentinel.capture.network import datagram, ipv4, ipv6
from sentinel.capture.transport import step_transport
from sentinel.kernels import Array, Record, kernel, parser

MAX_TUNNELS = 4
MAX_HEADERS = 48
_BLANK, _NO_OUTCOMES = np.zeros(1, p.PACKET), np.zeros(1 + len(p.SKIP_CAUSES), np.int64)


def decode(frames: Frames) -> Array:
    """A PACKET for each frame. Its `outcome` says whether the other fields hold."""
    # The kernel blanks and counts too: each large NumPy call would make this thread queue for the GIL.
    packets, outcomes = np.empty(len(frames.index), p.PACKET), _NO_OUTCOMES.copy()
    _decode_all(frames.data, frames.index, _BLANK, packets, outcomes)
    frames.outcomes = {-i: count for i, count in enumerate(outcomes.tolist()) if count}
    return packets


@kernel
def _decode_all(data: Array, index: Array, blank: Array, packets: Array, outcomes: Array) -> None:
    for i in range(len(index)):
        packets[i] = blank[0]
        packet = packets[i]
        packet.ts = index[i].ts // 1000
        # What only looks like a UDP tunnel, or carries no IP, is an ordinary UDP datagram.
        for open_udp_tunnels in (True, False):
            packet.outcome = _decode(data, index[i], packet, open_udp_tunnels)
            if packet.outcome >= p.FRAGMENT or not packet.tunnels:
                break
        outcomes[-packet.outcome] += 1


@parser
def _decode(data: Array, frame: Record, packet: Record, open_udp_tunnels: bool) -> int:
    layer, at = first_layer(frame.link), frame.offset
    end, wire_end = at + frame.size, at + frame.wire_size
    packet.tunnels, packet.link_broadcast = 0, False
    for _ in range(MAX_HEADERS):
        if layer <= p.DECODED:
            return layer
        if layer == p.IPV4:
            layer = ipv4(data, at, end, wire_end, packet)
        elif layer == p.IPV6:
            layer = ipv6(data, at, end, wire_end, packet)
        elif layer == p.DATAGRAM:
            layer = datagram(data, at, end, wire_end, packet)
        elif layer == p.TRANSPORT:
            layer, at = step_transport(data, packet, open_udp_tunnels)
            if layer > p.DECODED:
                end, wire_end = packet.payload + packet.captured, packet.payload + packet.size
                packet.tunnels += 1
                packet.link_broadcast = False
                if packet.tunnels > MAX_TUNNELS:
                    return p.TOO_DEEP
        else:
            packet.link_broadcast |= is_for_all(layer, data, at, end)
            layer, at = step_link(layer, data, at, end)
            packet.payload = at  # so that an unknown EtherType can be looked up
    return p.TOO_DEEP
