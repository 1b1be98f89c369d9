"""The files that a source plugin is given."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sentinel.core.compression import open_input, with_start
from sentinel.core.errors import SentinelError

HEAD_SIZE = 1 << 16


class Datagram(NamedTuple):
    time: float
    sender: str
    data: bytes


class InputFile:
    """A file that the user gave, or one in a folder that they gave."""

    def __init__(
        self, path: Path, head: bytes | None, open: Callable[[], AbstractContextManager[BinaryIO]]
    ) -> None:
        self.path, self._head = path, head
        self.open = open
        """Gives all its bytes, decompressed. They cannot be sought in, and a pipe can be opened only once."""

    @classmethod
    def at(cls, path: Path) -> InputFile:
        return cls(path, None, lambda: open_input(path))

    @classmethod
    def from_pipe(cls, path: Path) -> InputFile:
        stack = ExitStack()
        stream = stack.enter_context(open_input(path))
        head = _read_head(stream, path)

        @contextmanager
        def rest() -> Iterator[BinaryIO]:
            with stack:
                yield with_start(head, stream)

        return cls(path, head, rest)

    @property
    def head(self) -> bytes:
        """Its first 64 KiB, decompressed. They are not kept, since a folder may hold years of hourly logs."""
        if self._head is not None:
            return self._head
        with self.open() as stream:
            return _read_head(stream, self.path)

    def with_head(self) -> InputFile:
        """A copy that keeps its head, for showing to one source after another."""
        return InputFile(self.path, self.head, self.open)

    def pieces(self, size: int) -> Iterator[bytes]:
        """All its bytes, at most `size` at a time. Compressed data that is cut short ends in EOFError."""
        try:
            with self.open() as stream:
                # Not `read`, which drops what it has gathered when it meets the cut.
                while piece := stream.read1(size):  # type: ignore[attr-defined]
                    yield piece
        except (EOFError, SentinelError):
            raise
        except Exception as error:  # each decompressor has its own kind
            raise SentinelError(f"Cannot read {self.path}: {error}.") from error

    def datagrams(self) -> Iterator[Datagram]:
        """For a capture: its UDP payloads, with fragments put together."""
        from sentinel.sources.datagrams import read_datagrams

        return map(Datagram._make, read_datagrams(self.path))


def _read_head(stream: BinaryIO, path: Path) -> bytes:
    """A file that is cut short or damaged further on still shows what it is."""
    head = io.BytesIO()
    try:
        while part := stream.read1(HEAD_SIZE - head.tell()):  # type: ignore[attr-defined]
            head.write(part)
    except Exception as error:  # each decompressor has its own kind
        if not head.tell():
            raise SentinelError(f"Cannot read {path}: it is damaged or cut short ({error}).") from error
    return head.getvalue()
