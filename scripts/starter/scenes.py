"""Made-up traffic, for the sizes and shapes that a lab of a few hosts cannot give."""

import random
from collections.abc import Iterator
from ipaddress import IPv4Address

from sentinel.testing import Capture

SERVICE_PORTS = 22, 25, 53, 80, 123, 161, 443, 445, 1900, 3389, 5060, 6881, 8080, 9000, 27015
ODD_FLAGS = "A", "F", "", "FPU", "FA", "PA"
UNFINISHED_REQUEST, TLS_RECORD = b"GET / HTTP/1.1\r\nCookie: ", b"\x16\x03\x01"


def key_exchange(ciphers: bytes, macs: bytes) -> bytes:
    """One side's unencrypted SSH messages: its offer of algorithms, and NEWKEYS."""
    lists = b"curve25519-sha256", b"ssh-ed25519", ciphers, ciphers, macs, macs, b"none", b"none", b"", b""
    offer = b"\x14" + bytes(16) + b"".join(len(names).to_bytes(4) + names for names in lists) + bytes(5)
    return b"".join(
        (len(message) + 5).to_bytes(4) + b"\x04" + message + bytes(4) for message in (offer, b"\x15")
    )


class Scene(random.Random):
    """A capture, and the chance that shapes it. Its addresses are only ever written to a file."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.capture = Capture()
        self.rtt = self.spread(0.0005, 0.3)

    def spread(self, low: float, high: float) -> float:
        """A number of any order of magnitude between the two, most often near one: borders lie there."""
        return float(low * (high / low) ** self.betavariate(0.6, 0.6))

    def count(self, low: int, high: int) -> int:
        return round(self.spread(low, high))

    def chance(self, share: float) -> bool:
        return self.random() < share

    def host(self) -> str:
        return self.neighbours(1)[0]

    def scattered(self, count: int) -> list[str]:
        return [self.host() for _ in range(count)]

    def neighbours(self, count: int) -> list[str]:
        first = self.randrange(1 << 16, 223 << 16) << 8
        return [str(IPv4Address(first + number + 1)) for number in range(count)]

    def service(self) -> int:
        return self.choice(SERVICE_PORTS)

    def high_port(self) -> int:
        return self.randint(10_000, 65_535)

    def times(self, count: int, rate: float, longest: float = 1200) -> Iterator[float]:
        """At most `count` random moments, at `rate` a second."""
        now = 0.0
        for _ in range(count):
            now += self.expovariate(rate)
            if now > longest:
                return
            yield now

    def attempt(
        self, kind: str, outcome: str, client: str, server: str, port: int, at: float, size: int = 0
    ) -> None:
        """A try of `kind` ("udp", "ping" or TCP flags) that is "served", "refused" or met with "silence".

        A SYN may also be "checked": answered, and then reset by the client.
        """
        if kind == "ping":
            ping = self.capture.ping(client, server, at=at, rtt=self.rtt).send(size)
            if outcome == "served":
                ping.reply(size)
        elif kind == "udp":
            udp = self.capture.udp(client, server, port, at=at, rtt=self.rtt).send(size)
            if outcome == "served":
                udp.reply(min(int(self.lognormvariate(5, 0.7)), 1400))
            elif outcome == "refused":
                udp.unreachable()
        else:
            tcp = self.capture.tcp(client, server, port, at=at, rtt=self.rtt)
            if outcome == "served":
                tcp.handshake().send(self.count(20, 600)).reply(self.count(20, 1400)).close()
            elif outcome == "checked":
                tcp.syn().segment("SA", by="server").segment(self.choice(("R", "RA")))
            elif outcome == "refused":
                tcp.segment(kind, size).reset("server")
            else:
                tcp.segment(kind, size)

    def failure(self) -> str:
        return self.choice(("refused", "silence"))

    def ftp_login(self, client: str, server: str, at: float, refusals: int, admitted: bool) -> None:
        ftp = self.capture.tcp(client, server, 21, at=at, rtt=self.rtt).handshake().reply(b"220 Ready\r\n")
        for answer in [b"530 No\r\n"] * refusals + [b"230 Yes\r\n"] * admitted:
            ftp.send(b"USER a\r\n").reply(b"331 Password\r\n").send(b"PASS b\r\n").wait(0.2).reply(answer)
        ftp.reply(self.count(1, 3000) if admitted else 0).close()

    def ssh_login(self, client: str, server: str, at: float, tries: list[int], admitted: bool) -> None:
        """OpenSSH's client with ChaCha20, whose `tries` are the lengths of requests refused at once."""
        ssh = self.capture.tcp(client, server, 22, at=at, rtt=self.rtt).handshake()
        hello = b"SSH-2.0-OpenSSH_9.2\r\n" + key_exchange(b"chacha20-poly1305@openssh.com", b"hmac-sha1")
        ssh.reply(hello).send(hello).send(44).reply(44)
        for size in 68, *tries:
            ssh.send(size).reply(52)
        (ssh.send(148).reply(28).reply(600) if admitted else ssh).close()

    def trickle(self, client: str, server: str, connections: int, opening: bytes) -> None:
        pause = self.spread(2, 25)
        for at in self.times(connections, self.spread(2, 500)):
            tcp = self.capture.tcp(client, server, 80, at=at, rtt=self.rtt).handshake()
            tcp.send(opening + b"x" * self.count(20, 400))
            for _ in range(6):
                tcp.wait(pause).send(self.count(1, 40))
