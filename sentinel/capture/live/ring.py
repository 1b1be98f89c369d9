"""Linux's TPACKET_V3 ring: the kernel fills blocks of shared memory, and they are decoded where they lie.

One socket takes every interface and its filter picks among them. So packets come in order, and an
interface can go down, vanish and return without the socket's knowing.
"""

import logging
import mmap
import socket
import struct
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from sentinel.capture.frames import FRAME, Frames
from sentinel.capture.live.blocks import COUNT, SIGHTING, SMALLEST_ENTRY, STATUS, list_block
from sentinel.capture.live.selection import NOTHING, selection
from sentinel.capture.live.source import ANY, LAG, TICK, LiveSource
from sentinel.core.errors import SentinelError
from sentinel.kernels import Array

log = logging.getLogger(__name__)

SOL_PACKET, ADD_MEMBERSHIP, RX_RING, STATISTICS, VERSION = 263, 1, 5, 6, 10
TPACKET_V3, PROMISCUOUS, ALL_PROTOCOLS, ATTACH_FILTER = 2, 1, 3, 26
BLOCK = 1 << 19
RETIRE_MS = 100
"""The kernel hands over a block that is not full after this long."""
NAP = 0.04


class Ring(LiveSource):
    def __init__(self, names: Sequence[str], text: str | None, size: int, promiscuous: bool) -> None:
        self._names, self._text, self._promiscuous = (
            [name for name in names if name != ANY],
            text,
            promiscuous,
        )
        self._everywhere = ANY in names
        self._numbers = self._look_up()
        if absent := [name for name in self._names if name not in self._numbers]:
            known = ", ".join([*(name for _, name in socket.if_nameindex()), ANY])
            raise SentinelError(f'There is no interface "{absent[0]}". Choose from: {known}.')
        selection(None, text)
        try:
            self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ALL_PROTOCOLS))
        except PermissionError as error:
            raise SentinelError(
                f"Capturing needs CAP_NET_RAW. Run `sudo {sys.executable} -m sentinel watch ...`, or run it "
                "as a service with AmbientCapabilities=CAP_NET_RAW (and CAP_NET_ADMIN for --block)."
            ) from error
        self._attach(NOTHING)
        self._blocks = size // BLOCK
        request = struct.pack("7I", BLOCK, self._blocks, BLOCK, self._blocks, RETIRE_MS, 0, 0)
        try:
            self._socket.setsockopt(SOL_PACKET, VERSION, TPACKET_V3)
            self._socket.setsockopt(SOL_PACKET, RX_RING, request)
            self._data = np.frombuffer(mmap.mmap(self._socket.fileno(), self._blocks * BLOCK), np.uint8)
        except OSError as error:
            self._socket.close()
            raise SentinelError(
                f"Cannot get a capture buffer of {size >> 20} MiB: {error.strerror}. Lower watch.buffer."
            ) from error
        self._words = self._data.view(np.uint32)
        self._headers = self._words.reshape(self._blocks, -1)
        self._next = 0
        self._ticked = 0
        # The blocks of a batch are out of the kernel's reach, so a batch is a small part of the ring.
        self._most = max(1, min(self._blocks // 8, 64))
        self._index = np.empty(self._most * BLOCK // SMALLEST_ENTRY, FRAME)
        self._seen = np.zeros(1 << 16 if self._everywhere or len(names) > 1 else 0, SIGHTING)

    def start(self) -> None:
        list_block(self._data, self._words, 0, self._index, 0, self._seen)  # compiled before packets wait
        self._count_drops()
        self.dropped = 0  # of what came in the moment before the socket had a filter
        self._select(self._numbers)

    def batches(self, stop: threading.Event) -> Iterator[Frames]:
        while not stop.is_set():
            if self._is_ready(self._most - 1):
                yield from self._take()
                continue
            time.sleep(NAP)
            if (time.time_ns() - LAG) // TICK != self._ticked:
                yield from self._take()
        self._attach(NOTHING)
        time.sleep(NAP)
        deadline = time.monotonic() + 2
        while self._is_ready(0) or (self._headers[self._next, COUNT] and time.monotonic() < deadline):
            if self._is_ready(0):
                yield from self._take()
            else:
                time.sleep(NAP)
        self._count_drops()

    def close(self) -> None:
        self._socket.close()
        del self._data, self._words, self._headers  # the mapping keeps the socket alive

    def _is_ready(self, ahead: int) -> bool:
        return bool(self._headers[(self._next + ahead) % self._blocks, STATUS] & 1)

    def _take(self) -> Iterator[Frames]:
        now = time.time_ns()
        taken: list[int] = []
        count = 0
        while len(taken) < self._most and self._is_ready(0):
            count = list_block(self._data, self._words, self._next * BLOCK, self._index, count, self._seen)
            taken.append(self._next)
            self._next = (self._next + 1) % self._blocks
        self._count_drops()
        # Only with nothing waiting in the next block may the clock run ahead of the packets.
        waiting = self._headers[self._next, COUNT]
        clock = None
        if count or not waiting:
            clock = (int(self._index["ts"][count - 1]) if waiting else now) - LAG
        if clock and clock // TICK != self._ticked:
            self._ticked = clock // TICK
            self._follow_interfaces()
        else:
            clock = None
        if count or clock:
            yield Frames(self._data, self._index[:count], clock, filtered=True)
        self._headers[taken, COUNT] = 0
        self._headers[taken, STATUS] = 0

    def _count_drops(self) -> None:
        self.dropped += struct.unpack("3I", self._socket.getsockopt(SOL_PACKET, STATISTICS, 12))[1]

    def _look_up(self) -> dict[str, int]:
        numbers = {}
        for name in self._names:
            with suppress(OSError, ValueError):
                numbers[name] = socket.if_nametoindex(name)
        return numbers

    def _follow_interfaces(self) -> None:
        numbers = self._look_up()
        if numbers != self._numbers:
            for name in self._numbers.keys() - numbers.keys():
                log.warning("The interface %s is gone. It is watched again when it returns.", name)
            self._select(numbers)
            for name in numbers.keys() - self._numbers.keys():
                log.info("The interface %s is back.", name)
            self._numbers = numbers

    def _select(self, numbers: dict[str, int]) -> None:
        self._attach(selection(None if self._everywhere else list(numbers.values()), self._text))
        for number in numbers.values() if self._promiscuous else ():
            with suppress(OSError):  # it has just vanished again
                request = struct.pack("iHH8s", number, PROMISCUOUS, 0, b"")
                self._socket.setsockopt(SOL_PACKET, ADD_MEMBERSHIP, request)

    def _attach(self, program: Array) -> None:
        try:
            request = struct.pack("HP", len(program), program.ctypes.data)
            self._socket.setsockopt(socket.SOL_SOCKET, ATTACH_FILTER, request)
        except OSError as error:
            raise SentinelError(f"The kernel refused the filter: {error.strerror}. Shorten it.") from error
