"""One file of a log that is rotated."""

import hashlib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple, cast

from sentinel import InputFile
from sentinel_logs.lines import LONGEST_LINE

CHUNK_SIZE = 4 << 20
TIMED = re.compile(rb'"(ts|timestamp)"\s*:|\d\.\d+\t[A-Za-z]')
"""Sets a record apart from the end of one, which is what a file may start with after a truncation."""


class Opening(NamedTuple):
    identity: str
    """A hash of all up to the end of the first record. Unlike a name or an inode, it outlasts a copy."""
    header: bytes
    start: int
    """Past the zeros that a writer leaves if it keeps its position in a truncated file."""


class Generation(ABC):
    @abstractmethod
    def pieces(self, offset: int, size: int) -> Iterator[bytes]:
        """The bytes from `offset` on. While it makes its way there, the pieces are empty."""

    def is_still(self, opening: Opening) -> bool:
        return True

    def first_data(self) -> int:
        return 0

    def opening(self) -> Opening | None:
        """None until the file has a whole record."""
        start, text, end = self.first_data(), b"", 0
        for piece in self.pieces(start, 1 << 14):
            data = piece if text else piece.lstrip(b"\0")
            start, text = start + len(piece) - len(data), text + data
            while found := text.find(b"\n", end) + 1:
                begin, end = end, found
                if text[begin] != ord("#") and (text[0] == ord("#") or TIMED.search(text, begin, end)):
                    header = text[:begin] if text[0] == ord("#") else b""
                    return Opening(hashlib.sha256(text[:end]).hexdigest()[:20], header, start)
            if len(text) > LONGEST_LINE // 8:
                break
        return None


class Plain(Generation):
    """Stays readable after the file is renamed or removed."""

    def __init__(self, path: Path) -> None:
        self.file = path.open("rb", buffering=0)
        self.look()

    def look(self) -> None:
        """Reading stops at the size that the file has now."""
        self.status = os.fstat(self.file.fileno())

    def pieces(self, offset: int, size: int) -> Iterator[bytes]:
        while piece := os.pread(self.file.fileno(), max(0, min(size, self.status.st_size - offset)), offset):
            offset += len(piece)
            yield piece

    def is_still(self, opening: Opening) -> bool:
        return self.opening() == opening

    def first_data(self) -> int:
        with suppress(OSError):  # an empty file
            return self.file.seek(0, os.SEEK_DATA)
        return 0

    def last_line_end(self) -> int:
        end = self.status.st_size
        while end > 0:
            start = max(0, end - (1 << 16))
            if found := os.pread(self.file.fileno(), end - start, start).rfind(b"\n") + 1:
                return start + found
            end = start
        return 0


class Compressed(Generation):
    def __init__(self, path: Path) -> None:
        self._file = InputFile.at(path)

    def pieces(self, offset: int, size: int) -> Iterator[bytes]:
        with self._file.open() as stream:
            while piece := cast(BufferedIOBase, stream).read1(size):
                yield piece[offset:]
                offset = max(0, offset - len(piece))
