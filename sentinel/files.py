"""Opening users' files, and writing ours so that a failure loses nothing."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sentinel.errors import SentinelError

STDIN = Path("-")


@contextmanager
def open_input(path: Path) -> Iterator[BinaryIO]:
    """The bytes of a file or of standard input, decompressed if its magic number says so."""
    from xopen import xopen

    try:
        descriptor = os.dup(sys.stdin.fileno()) if path == STDIN else os.open(path, os.O_RDONLY)
        raw = os.fdopen(descriptor, "rb")
    except OSError as error:
        raise SentinelError(f"Cannot read {path}: {error.strerror}.") from error
    # Opened by descriptor, the file has no name for xopen to trust over its content.
    with raw, xopen(raw, "rb", threads=0) as stream:
        yield stream


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once the block has ended without an error."""
    if path.is_dir():
        raise SentinelError(f"Cannot write {path}: it is a folder. Give a file name.")
    if path.exists() and not path.is_file():  # /dev/null or a pipe must not be replaced
        yield path
        return
    target = path.resolve()
    scratch = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        scratch.touch(exist_ok=False)
    except OSError as error:
        raise SentinelError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def refuse_overwrite(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Stop before an output replaces one of the command's own inputs, or another output."""
    taken = {path.resolve() for path in inputs if path and path != STDIN}
    for path in filter(None, outputs):
        if path.resolve() in taken and (path.is_file() or not path.exists()):
            raise SentinelError(f"{path} is already used by this command. Write to another file.")
        taken.add(path.resolve())
