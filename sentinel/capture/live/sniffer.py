"""Capture through scapy, on systems without Linux's ring."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sentinel.capture.frames import FRAME, Frames
from sentinel.capture.live.source import LAG, TICK, LiveSource
from sentinel.core.errors import SentinelError

log = logging.getLogger(__name__)


class Sniffer(LiveSource):
    """A thread for each interface collects its frames, which scapy does not dissect."""

    def __init__(self, names: Sequence[str], text: str | None, size: int, promiscuous: bool) -> None:
        import scapy.arch
        import scapy.layers.inet6  # noqa: F401  (with it scapy knows the link types)

        self._names, self._size = names, size
        self._options: dict[str, Any] = {"filter": text, "promisc": promiscuous}
        self._waiting: list[tuple[int, int, bytes]] = []
        self._bytes = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._readers: list[threading.Thread] = []
        for name in names:
            self._listen(name).close()

    def start(self) -> None:
        for name in self._names:
            self._readers.append(
                threading.Thread(target=self._read, args=(name, self._listen(name)), daemon=True)
            )
            self._readers[-1].start()

    def batches(self, stop: threading.Event) -> Iterator[Frames]:
        while not stop.wait(TICK / 2e9):
            yield self._take()
        self.close()
        yield self._take()

    def close(self) -> None:
        self._closing.set()
        for reader in self._readers:
            reader.join(2)

    def _listen(self, name: str) -> Any:
        from scapy.config import conf
        from scapy.error import Scapy_Exception

        try:
            conf.ifaces.reload()  # an interface that is made again has a new number
            return conf.L2listen(iface=name, **self._options)
        except (OSError, ValueError, RuntimeError, Scapy_Exception) as error:
            raise SentinelError(
                f'Cannot capture on "{name}": {error}. Check the name and the filter, and run sentinel '
                "with sudo, or on Windows with Npcap installed."
            ) from error

    def _read(self, name: str, link: Any) -> None:
        while link:
            try:
                with link:
                    self._collect(link)
            except OSError as error:
                log.warning("Capture on %s stopped (%s). It goes on when the interface returns.", name, error)
            link = None
            while not link and not self._closing.wait(1):
                try:
                    link = self._listen(name)
                except SentinelError:
                    continue

    def _collect(self, link: Any) -> None:
        from scapy.config import conf

        while not self._closing.is_set():
            if link.select([link], 0.1):
                layer, frame, seconds = link.recv_raw()
                with self._lock:
                    if frame and self._bytes < self._size:
                        kind = conf.l2types.layer2num.get(layer, -1)
                        self._waiting.append((int((seconds or time.time()) * 1e9), kind, frame))
                        self._bytes += len(frame) + 200  # with Python's own overhead
                    elif frame:
                        self.dropped += 1

    def _take(self) -> Frames:
        with self._lock:
            packets, self._waiting, self._bytes = sorted(self._waiting, key=lambda item: item[0]), [], 0
        index = np.zeros(len(packets), FRAME)
        index["ts"] = [packet[0] for packet in packets]
        index["link"] = [packet[1] for packet in packets]
        index["size"] = index["wire_size"] = [len(packet[2]) for packet in packets]
        index["offset"] = np.cumsum(index["size"]) - index["size"]
        data = np.frombuffer(bytearray().join(packet[2] for packet in packets), np.uint8)
        # The system may hold packets back in a buffer of its own, hence the longer lag.
        return Frames(data, index, (packets[-1][0] if packets else time.time_ns()) - 10 * LAG, filtered=True)
