"""Writing files so that a failure loses nothing."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sentinel.core.errors import SentinelError
from sentinel.core.folders import Identity, Listing, identity, list_folder
from sentinel.core.scratch import scratch_folder

STDIN = Path("-")
_MOST_LINKS = 40


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once the block has ended without an error.

    It also clears away the scratch files that killed processes left in the same folder.
    """
    if path.is_dir():
        raise SentinelError(f"Cannot write {path}: it is a folder. Give a file name.")
    if path.exists() and not path.is_file():  # /dev/null or a pipe must not be replaced
        with _naming(path, path):
            yield path
        return
    target, descriptor = real(path), _descriptor(path)
    with ExitStack() as stack:
        try:
            if descriptor is None:
                scratch = stack.enter_context(scratch_folder(target.parent)) / target.name
            else:
                os.write(descriptor, b"")  # fails unless it is open for writing
                scratch = stack.enter_context(scratch_folder()) / path.name
            scratch.touch()
        except OSError as error:
            raise SentinelError(f"Cannot write {path}: {error.strerror}.") from error
        with _naming(path, scratch):
            if descriptor is None:
                if target.exists():
                    shutil.copymode(target, scratch)
                yield scratch
                scratch.replace(target)
            else:
                # The shell opened this file, and has chosen whether it is emptied or added to.
                yield scratch
                sys.stdout.flush()
                with scratch.open("rb") as source, open(descriptor, "wb", closefd=False) as stream:
                    shutil.copyfileobj(source, stream)


def _descriptor(path: Path) -> int | None:
    """The open file of this process that a path such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and real(path.parent) == real(Path("/dev/fd")):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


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


def file_key(path: Path, stream: int = 0) -> Identity | Path | None:
    """The same for every name of one file, whether it exists yet or not. None for a pipe, device or folder.

    `-` stands for the descriptor `stream`.
    """
    try:
        status = os.fstat(stream) if path == STDIN else path.stat()
    except OSError:
        return real(path)
    return identity(status) if stat.S_ISREG(status.st_mode) else None


def refuse_overwrite(
    outputs: Sequence[Path | None],
    inputs: Sequence[Path | None],
    reads_all: Callable[[Path], bool] = lambda folder: True,
) -> None:
    """Stop before an output replaces one of the command's own inputs or another output, or becomes an input.

    `reads_all` says whether the command reads every file of an input folder.
    """
    taken = {file_key(path) for path in inputs if path}
    settings = file_key(Path(named)) if (named := os.environ.get("SENTINEL_CONFIG")) else None
    for path in filter(None, outputs):
        if (key := file_key(path, stream=1)) is None:
            continue
        name = "Standard output" if path == STDIN else path
        if key in taken:
            raise SentinelError(f"{name} is already used by this command. Write to another file.")
        if key == settings or (path.is_file() and (path.suffix == ".toml" or _is_database(path))):
            raise SentinelError(
                f"{name} holds settings or a node store, which would be lost. Write to another file."
            )
        taken.add(key)
        for folder in filter(Path.is_dir, filter(None, inputs)):
            if _would_list(list_folder(folder), key) and reads_all(folder):
                raise SentinelError(
                    f"{name} is in {folder}, a folder already used as input: it would replace an input, "
                    "or be read as one. Write outside that folder."
                )


def _is_database(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
    return False


def _would_list(listing: Listing, key: Identity | Path) -> bool:
    if not isinstance(key, Path):
        return key in listing.files
    return not key.name.startswith(".") and key.parent in map(real, listing.folders.values())
