"""Opening files that may be compressed."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, cast

from zlib_ng import zlib_ng

from sentinel.core.errors import SentinelError
from sentinel.core.files import STDIN

MAX_EXPANSION, EXPANSION_GRACE = 500, 256 << 20
GZIP = "zlib_ng.gzip_ng"
ZSTD_MAGIC = rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"  # or a skippable frame, as pzstd writes first
COMPRESSIONS = {
    ".gz": (GZIP, b"\x1f\x8b"),
    ".bz2": ("bz2", b"BZh"),
    ".xz": ("lzma", b"\xfd7zXZ"),
    ".zst": ("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd", ZSTD_MAGIC),
}
"""The module and the pattern of the magic number, by suffix."""
MAGIC_SIZE = 6


@contextmanager
def open_input(path: Path) -> Iterator[BinaryIO]:
    """The bytes of a file or of standard input, decompressed if its magic number says so."""
    if path == STDIN and sys.stdin is None:
        raise SentinelError("Standard input is closed. Pipe something in, or name a file.")
    try:
        raw = os.fdopen(os.dup(sys.stdin.fileno()), "rb") if path == STDIN else path.open("rb")
    except OSError as error:
        raise SentinelError(f"Cannot read {path}: {error.strerror}.") from error
    with raw:
        # Not peek: on a pipe that gives only what the first write held.
        start = raw.read(MAGIC_SIZE)
        module = next((module for module, magic in COMPRESSIONS.values() if re.match(magic, start)), None)
        source = _Metered(raw, start=start)
        if not module:
            yield cast(BinaryIO, io.BufferedReader(source))
            return
        with _Gunzip(source) if module == GZIP else import_module(module).open(source, "rb") as stream:
            yield cast(BinaryIO, io.BufferedReader(_Metered(stream, source)))


def with_start(start: bytes, stream: BinaryIO) -> BinaryIO:
    """The stream as it was before `start` was read from it."""
    return cast(BinaryIO, io.BufferedReader(_Metered(stream, start=start)))


class _Metered(io.RawIOBase):
    """Counts the bytes read, and stops a stream that outgrows its compressed `source` without end."""

    def __init__(self, stream: Any, source: "_Metered | None" = None, start: bytes = b"") -> None:
        """`start` is what has been read from the stream already."""
        self.total, self._stream, self._source, self._start = 0, stream, source, io.BytesIO(start)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._start.readinto(buffer) or int(self._stream.readinto1(buffer))
        self.total += count
        if self._source and self.total > EXPANSION_GRACE + MAX_EXPANSION * self._source.total:
            raise OSError(
                f"it expands to over {MAX_EXPANSION} times its size. Decompress it first, if you trust it"
            )
        return count


class _Gunzip(io.BufferedIOBase):
    """zlib-ng's own reader drops the last data before a cut, and the standard one is slow."""

    def __init__(self, source: _Metered) -> None:
        self._source, self._member = source, zlib_ng.decompressobj(wbits=31)

    def read1(self, size: int = -1) -> bytes:
        while True:
            member = self._member
            packed = member.unused_data if member.eof else member.unconsumed_tail
            packed = packed or self._source.read(1 << 18) or b""
            if member.eof:  # another may follow, perhaps after padding
                while packed and not (packed := packed.lstrip(b"\0")):
                    packed = self._source.read(1 << 18) or b""
                if not packed:
                    return b""
                member = self._member = zlib_ng.decompressobj(wbits=31)
            if data := member.decompress(packed, max(size, 0)):
                return data
            if not packed and not member.eof:
                raise EOFError("the compressed data ends too early")


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """A file to write bytes to, compressed if its name says so."""
    module, _ = COMPRESSIONS.get(path.suffix.lower(), (None, b""))
    with path.open("wb") as raw:
        if not module:
            yield raw
            return
        library = import_module(module)
        # No name in gzip's header, since the path may be a scratch one. Level 9 would take far longer.
        with library.GzipFile("", "wb", 6, raw) if module == GZIP else library.open(raw, "wb") as file:
            yield file
