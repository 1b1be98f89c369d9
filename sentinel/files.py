"""Opening users' files, and writing ours so that a failure loses nothing."""

import errno
import io
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, cast

from sentinel.errors import SentinelError

STDIN = Path("-")
MAX_EXPANSION, EXPANSION_GRACE = 500, 256 << 20
# The standard library's readers, unlike faster ones, give all the data before a cut in the stream.
COMPRESSIONS = {
    ".gz": ("gzip", b"\x1f\x8b"),
    ".bz2": ("bz2", b"BZh"),
    ".xz": ("lzma", b"\xfd7zXZ"),
    ".zst": ("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd", b"\x28\xb5\x2f\xfd"),
}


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
        start = raw.peek(6)
        module = next((module for module, magic in COMPRESSIONS.values() if start.startswith(magic)), None)
        if not module:
            yield raw
            return
        source = _Metered(raw)
        with import_module(module).open(source, "rb") as stream:
            yield cast(BinaryIO, io.BufferedReader(_Metered(stream, source)))


class _Metered(io.RawIOBase):
    """Counts the bytes read, and stops a stream that outgrows its compressed `source` without end."""

    def __init__(self, stream: Any, source: "_Metered | None" = None) -> None:
        self.total, self._stream, self._source = 0, stream, source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = int(self._stream.readinto1(buffer))
        self.total += count
        if self._source and self.total > EXPANSION_GRACE + MAX_EXPANSION * self._source.total:
            raise OSError(
                f"it expands to over {MAX_EXPANSION} times its size. Decompress it first, if you trust it"
            )
        return count


def open_output(path: Path) -> BinaryIO:
    """A file to write bytes to, compressed if its name says so."""
    module, _ = COMPRESSIONS.get(path.suffix.lower(), ("io", b""))
    return cast(BinaryIO, import_module(module).open(path, "wb"))


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once the block has ended without an error."""
    if path.is_dir():
        raise SentinelError(f"Cannot write {path}: it is a folder. Give a file name.")
    if path.exists() and not path.is_file():  # /dev/null or a pipe must not be replaced
        with _naming(path, path):
            yield path
        return
    target = real(path)
    scratch = target.with_name(f".{secrets.token_hex(4)}.{target.name[-50:]}")  # names have a limit
    try:
        scratch.touch(exist_ok=False)
    except OSError as error:
        raise SentinelError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        with _naming(path, scratch):
            if target.exists():
                shutil.copymode(target, scratch)
            yield scratch
            scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def _naming(path: Path, scratch: Path) -> Iterator[None]:
    """Put failures to write in terms of the file that the user named."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or str(error.filename) == str(scratch):
            raise SentinelError(f"Cannot write {path}: {os.strerror(error.errno or 0)}.") from error
        raise


def real(path: Path) -> Path:
    """As `path.resolve()`, which before Python 3.13 fails on a loop of links."""
    return Path(os.path.realpath(path))


def refuse_overwrite(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Stop before an output replaces one of the command's own inputs, or another output."""
    taken = {real(path) for path in inputs if path and path != STDIN}
    for path in filter(None, outputs):
        if real(path) in taken and (path.is_file() or not path.exists()):
            raise SentinelError(f"{path} is already used by this command. Write to another file.")
        taken.add(real(path))
