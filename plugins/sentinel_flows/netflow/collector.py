"""Collecting exports over UDP."""

import logging
import select
import socket
import struct
import sys
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa

from sentinel import Reading, SentinelError
from sentinel_flows.netflow.decoder import Decoder

log = logging.getLogger(__name__)

TICK = 0.25
"""Seconds between two batches."""
RECEIVE_BUFFER = 16 << 20
"""Asked for. Linux gives at most net.core.rmem_max."""
LINUX = sys.platform == "linux"
SO_TIMESTAMP, SO_MEMINFO = 29, 55  # Linux's, which Python does not name
TIMEVAL, DROPS = struct.Struct("ll"), struct.Struct("32xI")
REFUSED, DROPPED = "not from an allowed exporter (datagrams)", "dropped by the full socket (datagrams)"
MAX_REFUSALS_NAMED = 10


def collect(
    target: str, exporters: Sequence[str], place: Any, reading: Reading
) -> Iterator[tuple[pa.Table | None, Any]]:
    allowed, decoder, dropped = Allowed(exporters), Decoder(reading.skipped, live=True), 0
    if place is not None:
        decoder.restore(place)
    with _listen(target) as link:
        try:
            yield None, decoder.place()
            while True:
                for data, sender, arrived in _receive(link, time.monotonic() + TICK):
                    if exporter := allowed.name(sender):
                        decoder.feed(data, exporter, arrived)
                    else:
                        reading.skipped[REFUSED] += 1
                    if decoder.batch.full:
                        break
                if more := (_drops(link) - dropped) % 2**32:
                    reading.skipped[DROPPED] += more
                    dropped += more
                decoder.early.expire(time.time())
                yield decoder.batch.take(), decoder.place()
        finally:
            decoder.early.expire()


class Allowed:
    def __init__(self, exporters: Sequence[str]) -> None:
        if not exporters:
            raise SentinelError(
                "Anyone who can reach the collector could send it false flows, so it needs to know your "
                'exporters. Set "netflow.exporters" to their addresses or ranges: in sentinel.toml, under '
                '[netflow], exporters = ["192.0.2.1"].'
            )
        try:
            self._ranges = [ip_network(text.strip()) for text in exporters]
        except ValueError as error:
            raise SentinelError(
                f'Bad setting "netflow.exporters": {error}. Write addresses, or ranges such as 192.0.2.0/24.'
            ) from error
        self._refused: set[str] = set()
        self.name = lru_cache(4096)(self._name)

    def _name(self, sender: str) -> str | None:
        """The exporter's address, or None if it is not allowed."""
        address = ip_address(sender.partition("%")[0])
        address = getattr(address, "ipv4_mapped", None) or address
        if any(address in network for network in self._ranges):
            return str(address)
        if len(self._refused) < MAX_REFUSALS_NAMED and sender not in self._refused:
            self._refused.add(sender)
            log.warning('Refusing datagrams from %s, which is not in "netflow.exporters".', address)
        return None


def _listen(target: str) -> socket.socket:
    try:
        url = urlsplit(target)
        host, port = url.hostname, url.port
        if not host or not port or url.path.strip("/") or url.query or url.username:
            raise ValueError
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    except (ValueError, OSError) as error:
        raise SentinelError(
            f"Cannot collect on {target}: write one of this machine's addresses and a port, such as "
            "udp://192.0.2.7:2055 or udp://[2001:db8::7]:4739."
        ) from error
    link = socket.socket(family, socket.SOCK_DGRAM)
    try:
        if LINUX:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
            link.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
        link.bind(address)
    except OSError as error:
        link.close()
        raise SentinelError(
            f"Cannot collect on {target}: {error.strerror}. Name an address of this machine, and a free port."
        ) from error
    link.setblocking(False)
    return link


def _receive(link: socket.socket, deadline: float) -> Iterator[tuple[bytes, str, float]]:
    """Each datagram, its sender, and when the kernel got it: a backlog must not look like a slow clock."""
    while (left := deadline - time.monotonic()) > 0:
        try:
            data, notes, _, sender = link.recvmsg(1 << 16, socket.CMSG_SPACE(TIMEVAL.size))
        except BlockingIOError:
            select.select([link], [], [], left)
            continue
        seconds, micros = TIMEVAL.unpack(notes[0][2]) if notes else (time.time(), 0)
        yield data, sender[0], seconds + micros / 1e6


def _drops(link: socket.socket) -> int:
    return DROPS.unpack(link.getsockopt(socket.SOL_SOCKET, SO_MEMINFO, DROPS.size))[0] if LINUX else 0
