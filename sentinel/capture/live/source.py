"""What a live packet source is, and which one this system gets."""

import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Self

from sentinel.capture.frames import Frames
from sentinel.host.settings import Settings

ANY = "any"
TICK = 1_000_000_000
"""Nanoseconds between ticks. Each costs a pass through the pipeline, and incidents are judged a whole
second at a time, so one tick just after each second is the cheapest that delays no verdict."""
LAG = 50_000_000
"""Nanoseconds that a packet may take from getting its timestamp to being in the buffer."""


class LiveSource(ABC):
    """Opening it checks the interfaces, the filter and the permissions. Nothing is captured until `start`."""

    dropped = 0
    """Packets that found the buffer full."""

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def batches(self, stop: threading.Event) -> Iterator[Frames]:
        """Batches, with a clock at each `TICK` even on a silent link. After `stop`, those that are left."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_interfaces(names: Sequence[str], settings: Settings) -> LiveSource:
    from sentinel.capture.live.ring import Ring
    from sentinel.capture.live.sniffer import Sniffer

    source = Ring if sys.platform == "linux" else Sniffer
    watch = settings.watch
    return source(list(dict.fromkeys(names)), settings.capture.filter, watch.buffer << 20, watch.promiscuous)
