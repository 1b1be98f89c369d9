"""Conversations between a client and a server, scripted step by step.

Every step returns the conversation, so steps chain. A payload is bytes, or a count of filler bytes.
"""

import struct
from collections.abc import Callable
from ipaddress import ip_address
from typing import Literal, Self

from sentinel.testing import wire

Side = Literal["client", "server"]
Endpoint = tuple[str, int]
OTHER: dict[Side, Side] = {"client": "server", "server": "client"}
FLAG_LETTERS = "FSRPAUEC"
SEGMENT_SIZE = 1448
BACK_TO_BACK = 20e-6
"""Seconds between two packets in the same direction."""


def filled(payload: bytes | int) -> bytes:
    return b"x" * payload if isinstance(payload, int) else payload


class Conversation:
    """Keeps the time: a packet follows one from the other side after half the round trip."""

    def __init__(
        self, emit: Callable[[float, bytes], None], client: Endpoint, server: Endpoint, at: float, rtt: float
    ) -> None:
        self.time = at
        """Seconds into the capture: of the last packet, plus any wait since."""
        self._emit = emit
        self._rtt = rtt
        self._addresses = {"client": ip_address(client[0]).packed, "server": ip_address(server[0]).packed}
        self._ports = {"client": client[1], "server": server[1]}
        if len(self._addresses["client"]) != len(self._addresses["server"]):
            raise ValueError(f"{client[0]} and {server[0]} are of different IP versions")
        self._ipv6 = len(self._addresses["client"]) == 16
        self._last_side: Side | None = None
        self._last_from_client = b""

    def wait(self, seconds: float) -> Self:
        """Put the next packet exactly this long after the last."""
        self.time += seconds
        self._last_side = None
        return self

    def unreachable(self, what: Literal["port", "host"] = "port", *, router: str | None = None) -> Self:
        """Answer the client's last packet with an ICMP error, from the server or from a router."""
        kind, codes = (1, {"port": 4, "host": 3}) if self._ipv6 else (3, {"port": 3, "host": 1})
        body = struct.pack("!BB6x", kind, codes[what]) + self._last_from_client[:512]
        return self._packet("server", self._icmp, body, ip_address(router).packed if router else None)

    @property
    def _icmp(self) -> int:
        return wire.ICMP6 if self._ipv6 else wire.ICMP

    def _packet(self, by: Side, protocol: int, body: bytes, source: bytes | None = None) -> Self:
        if self._last_side:
            self.time += BACK_TO_BACK if by == self._last_side else self._rtt / 2
        self._last_side = by
        source, target = source or self._addresses[by], self._addresses[OTHER[by]]
        packet = wire.ip_packet(source, target, protocol, body)
        if by == "client":
            self._last_from_client = packet
        self._emit(self.time, wire.ethernet_frame(source, target, packet))
        return self


class Udp(Conversation):
    def send(self, payload: bytes | int = 0, *, by: Side = "client") -> Self:
        """One datagram."""
        data = filled(payload)
        header = struct.pack("!HHHxx", self._ports[by], self._ports[OTHER[by]], 8 + len(data))
        return self._packet(by, wire.UDP, header + data)

    def reply(self, payload: bytes | int = 0) -> Self:
        """One datagram from the server."""
        return self.send(payload, by="server")


class Ping(Conversation):
    _number = 0

    def send(self, payload: bytes | int = 56) -> Self:
        """An echo request."""
        self._number = (self._number + 1) % 2**16
        return self._echo("client", 128 if self._ipv6 else 8, payload)

    def reply(self, payload: bytes | int = 56) -> Self:
        """The reply to the last request."""
        return self._echo("server", 129 if self._ipv6 else 0, payload)

    def _echo(self, by: Side, kind: int, payload: bytes | int) -> Self:
        header = struct.pack("!BxxxHH", kind, self._ports["client"], self._number)
        return self._packet(by, self._icmp, header + filled(payload))


class Tcp(Conversation):
    next_seq: dict[Side, int]
    """The sequence number that each side sends next. Set it before the first packet to choose the start."""

    def segment(
        self,
        flags: str,
        payload: bytes | int = 0,
        *,
        by: Side = "client",
        seq: int = 0,
        ack: int = 0,
        window: int = 65535,
    ) -> Self:
        """One segment with any of the flags "FSRPAUEC".

        `seq` and `ack` are offsets from the right numbers: `seq=-100` with 100 bytes is a
        retransmission, `seq=100` leaves a gap, and `ack=7` acknowledges what was never sent.
        """
        data, other = filled(payload), OTHER[by]
        bits = sum(1 << FLAG_LETTERS.index(letter) for letter in set(flags))
        number = self.next_seq[by] + seq
        acknowledged = self.next_seq[other] + ack if "A" in flags else 0
        self.next_seq[by] = max(self.next_seq[by], number + len(data) + ("S" in flags) + ("F" in flags))
        numbers = number % 2**32, acknowledged % 2**32
        header = struct.pack("!HHIIBBH4x", self._ports[by], self._ports[other], *numbers, 0x50, bits, window)
        return self._packet(by, wire.TCP, header + data)

    def syn(self) -> Self:
        return self.segment("S")

    def refused(self) -> Self:
        """A SYN, and the reset of a closed port."""
        return self.syn().reset("server")

    def handshake(self) -> Self:
        return self.syn().segment("SA", by="server").segment("A")

    def send(self, payload: bytes | int, *, by: Side = "client") -> Self:
        """Data in full-sized segments, then the other side's acknowledgement."""
        data = filled(payload)
        for at in range(0, len(data), SEGMENT_SIZE):
            last = at + SEGMENT_SIZE >= len(data)
            self.segment("PA" if last else "A", data[at : at + SEGMENT_SIZE], by=by)
        return self.segment("A", by=OTHER[by])

    def reply(self, payload: bytes | int) -> Self:
        """Data from the server."""
        return self.send(payload, by="server")

    def close(self, by: Side = "client") -> Self:
        """Both FINs and the last acknowledgement."""
        return self.segment("FA", by=by).segment("FA", by=OTHER[by]).segment("A", by=by)

    def reset(self, by: Side = "client") -> Self:
        return self.segment("RA", by=by)
