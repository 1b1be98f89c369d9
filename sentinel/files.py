"""Writing files so that a failure loses nothing."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sentinel.errors import SentinelError

STDIN = Path("-")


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
