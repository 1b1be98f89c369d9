"""Scratch folders. One that a killed process leaves behind is removed when the next is made beside it."""

import os
import platform
import re
import secrets
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_NAME = re.compile(r"\.sentinel-scratch-(?P<machine>[0-9a-f]{8})-[0-9a-f]{12}")
_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
_PATIENCE = 86_400
"""Seconds that another machine's scratch folder may lie unchanged. Its lock does not reach this one."""


@contextmanager
def scratch_folder(parent: Path | None = None, mode: int = 0o700) -> Iterator[Path]:
    """A hidden folder for the length of a `with` block, by default among the system's temporary files."""
    parent = parent or Path(tempfile.gettempdir())
    remove_abandoned(parent)
    while True:
        folder = parent / f".sentinel-scratch-{_MACHINE}-{secrets.token_hex(6)}"
        folder.mkdir(mode)
        with ExitStack() as stack:
            with suppress(OSError):  # where locks do not work, nobody can take it for abandoned either
                stack.enter_context(_locked(folder, wait=True))
            if folder.exists():  # another process may have removed it just before it was locked
                stack.callback(shutil.rmtree, folder, ignore_errors=True)
                yield folder
                return


def remove_abandoned(parent: Path) -> None:
    """Remove the scratch folders that nobody holds. The kernel frees a lock however its process ends."""
    with suppress(OSError):
        for name in filter(None, (_NAME.fullmatch(entry.name) for entry in parent.iterdir())):
            with suppress(OSError), _locked(folder := parent / name[0], wait=False):
                changed = max(path.lstat().st_mtime for path in (folder, *folder.iterdir()))
                if name["machine"] == _MACHINE or time.time() - changed > _PATIENCE:
                    shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path, wait: bool) -> Iterator[None]:
    if sys.platform == "win32":
        raise OSError("a folder cannot be locked on Windows")
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)
