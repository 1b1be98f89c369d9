"""A capture that is built in memory and written as a pcap file."""

import itertools
import random
import struct
from operator import itemgetter
from pathlib import Path
from typing import TypeVar

from sentinel.testing.conversations import Conversation, Ping, Tcp, Udp

PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1)
EPHEMERAL_PORTS = range(32768, 61000)
Kind = TypeVar("Kind", bound=Conversation)


class Capture:
    """Conversations, added in any order and written in time order.

        capture = Capture()
        capture.tcp("192.0.2.1", "192.0.2.2", 80).handshake().send(b"GET /").reply(5000).close()
        capture.udp("2001:db8::1", "2001:db8::2", 53, at=1.5).send(30).unreachable()
        capture.write("two.pcap")

    `at` is in seconds after `start`, and `rtt` is the round trip. Each conversation gets a client
    port of its own unless `sport` gives one. The same script always writes the same bytes.
    """

    def __init__(self, start: float = 1_700_000_000) -> None:
        self.start = start
        self._frames: list[tuple[float, bytes]] = []
        self._ports = itertools.cycle(EPHEMERAL_PORTS)
        self._random = random.Random(0)

    def __len__(self) -> int:
        return len(self._frames)

    def tcp(
        self,
        client: str,
        server: str,
        port: int,
        *,
        at: float = 0,
        sport: int | None = None,
        rtt: float = 0.01,
    ) -> Tcp:
        tcp = self._open(Tcp, client, sport, server, port, at, rtt)
        tcp.next_seq = {"client": self._random.getrandbits(32), "server": self._random.getrandbits(32)}
        return tcp

    def udp(
        self,
        client: str,
        server: str,
        port: int,
        *,
        at: float = 0,
        sport: int | None = None,
        rtt: float = 0.01,
    ) -> Udp:
        return self._open(Udp, client, sport, server, port, at, rtt)

    def ping(self, client: str, server: str, *, at: float = 0, rtt: float = 0.01) -> Ping:
        return self._open(Ping, client, None, server, 0, at, rtt)

    def frame(self, at: float, frame: bytes) -> None:
        """Add any Ethernet frame, such as `bytes(packet)` of a scapy packet."""
        self._frames.append((at, frame))

    def write(self, path: str | Path) -> Path:
        with Path(path).open("wb") as file:
            file.write(PCAP_HEADER)
            for at, frame in sorted(self._frames, key=itemgetter(0)):
                seconds, micros = divmod(round(self.start * 1e6) + round(at * 1e6), 10**6)
                file.write(struct.pack("<IIII", seconds, micros, len(frame), len(frame)) + frame)
        return Path(path)

    def _open(
        self, kind: type[Kind], client: str, sport: int | None, server: str, port: int, at: float, rtt: float
    ) -> Kind:
        return kind(
            self.frame, (client, next(self._ports) if sport is None else sport), (server, port), at, rtt
        )
