"""A window on a capture's bytes, shared by the file formats."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np

from sentinel.core.errors import SentinelError

Warn = Callable[[str], object]

CHUNK = 4 << 20
MAX_RECORD = 32 << 20
"""The largest packet or pcapng block that is read."""


class Buffer:
    """`data[at:end]` is read from the stream and not yet used."""

    def __init__(self, stream: BinaryIO, name: str, chunk: int, warn: Warn) -> None:
        self.name = name
        self.data = np.empty(chunk, np.uint8)
        self.at = self.end = 0
        self._stream, self._warn = stream, warn
        self._dropped = 0
        self.cut = False

    def need(self, size: int) -> bool:
        """Make `size` bytes available. False if the stream ends first."""
        if size > MAX_RECORD:
            raise self.damaged(f"a record claims {size:,} bytes, and the limit is {MAX_RECORD:,}")
        if self.end - self.at >= size:
            return True
        rest = self.data[self.at : self.end]
        if size > len(self.data):
            self.data = np.empty(size, np.uint8)
        self.data[: len(rest)] = rest
        self._dropped += self.at
        self.at, self.end = 0, len(rest)
        while self.end < len(self.data) and (count := self._read()):
            self.end += count
        return self.end >= size

    def peek(self, size: int) -> bytes:
        return self.data[self.at : min(self.at + size, self.end)].tobytes()

    def pass_zeros(self) -> None:
        """A writer that crashed leaves a tail of zeros. Anything after them would be lost."""
        error = self.damaged("zeros stand where a packet should")
        while self.need(1):
            if self.data[self.at : self.end].any():
                raise error
            self.at = self.end
        self.cut = True

    def finish(self) -> None:
        """Say so if the capture stops in the middle of a record."""
        if self.cut or self.at < self.end:
            self._warn(f"{self.name} is cut short. The whole packets before the cut were read.")

    def damaged(self, cause: str) -> SentinelError:
        return SentinelError(
            f"{self.name} is damaged at byte {self._dropped + self.at:,}: {cause}. "
            "Wireshark's editcap can copy the packets before that point to a new file."
        )

    def _read(self) -> int:
        if self.cut:
            return 0
        try:
            # One read at a time, so that what came before a cut in a compressed stream is kept.
            return int(self._stream.readinto1(self.data[self.end :].data))  # type: ignore[attr-defined]
        except EOFError:
            self.cut = True
            return 0
        except Exception as error:  # each decompressor has its own kind
            raise SentinelError(f"Cannot read {self.name}: {error}") from error
