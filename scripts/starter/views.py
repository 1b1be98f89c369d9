"""The same traffic as other networks and other taps would show it."""

import random
import struct
from collections import defaultdict
from collections.abc import Iterator
from ipaddress import ip_address
from pathlib import Path

from scripts.starter.recordings import Recording
from sentinel.testing import Capture

Packets = list[tuple[float, bytes]]
IPV6 = b"\x86\xdd"
SLOWER = {"scan": 300, "sweep": 300, "guess": 10, "flood": 1.2}
"""How much slower traffic of a class may be and still be of that class. The rest: 3."""


def views(recording: Recording, chance: random.Random) -> Iterator[tuple[str, Packets]]:
    packets = read_packets(recording.path)
    actors = {ip_address(actor).packed for actor in recording.actors}
    slowness = SLOWER.get(recording.label, 3) ** chance.random()
    yield "as recorded", packets
    yield "slower", [(at * slowness, frame) for at, frame in packets]
    loss = chance.uniform(0.01, 0.08)
    far = _delayed(packets, actors, chance.uniform(0.02, 0.4))
    yield "far and lossy", [packet for packet in far if chance.random() > loss]
    yield "mid-stream", packets[int(len(packets) * chance.uniform(0.1, 0.6)) :]
    yield "outbound only", [packet for packet in packets if _ends(packet[1])[0] in actors]
    # The answers to a sweep or a flood, seen alone, are what a reflected flood is made of.
    if recording.label not in ("sweep", "flood"):
        yield "inbound only", [packet for packet in packets if _ends(packet[1])[0] not in actors]


def read_packets(path: Path) -> Packets:
    """The frames of a pcap that tcpdump or the builder wrote here, timed from the first."""
    data, at, packets = path.read_bytes(), 24, []
    while at < len(data):
        seconds, micros, size = struct.unpack_from("<III", data, at)
        packets.append((seconds + micros / 1e6, data[at + 16 : at + 16 + size]))
        at += 16 + size
    return [(time - packets[0][0], frame) for time, frame in packets]


def write_packets(packets: Packets, path: Path) -> Path:
    capture = Capture()
    for packet in packets:
        capture.frame(*packet)
    return capture.write(path)


def _ends(frame: bytes) -> tuple[bytes, bytes, bytes, bytes]:
    """Source and target address, then port."""
    if frame[12:14] == IPV6:
        return frame[22:38], frame[38:54], frame[54:56], frame[56:58]
    return frame[26:30], frame[30:34], frame[34:36], frame[36:38]


def _delayed(packets: Packets, actors: set[bytes], rtt: float) -> Iterator[tuple[float, bytes]]:
    """Each answer, and all that follows it on its connection, comes a round trip later."""
    turns: defaultdict[tuple[bytes, ...], int] = defaultdict(int)
    for at, frame in packets:
        source, target, sport, dport = _ends(frame)
        answer = source not in actors
        key = (target, source, dport, sport) if answer else (source, target, sport, dport)
        turns[key] += turns[key] % 2 != answer
        yield at + (turns[key] + 1) // 2 * rtt, frame
