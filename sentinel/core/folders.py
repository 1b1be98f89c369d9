"""What a folder holds, when it is given as an input."""

import os
import stat
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from sentinel.core.errors import SentinelError

Identity = tuple[int, int]


def identity(status: os.stat_result) -> Identity:
    """The same for every name of a file, hard links included."""
    return status.st_dev, status.st_ino


@dataclass
class Listing:
    files: dict[Identity, Path] = field(default_factory=dict)
    folders: dict[Identity, Path] = field(default_factory=dict)
    hidden: list[Path] = field(default_factory=list)
    repeated: list[Path] = field(default_factory=list)
    """Further names of a file or folder that is listed."""
    left_out: dict[Path, str] = field(default_factory=dict)
    """What cannot be read, with the cause."""


def list_folder(top: Path) -> Listing:
    """Everything at any depth. Links are followed, and last, so that a file is listed under its own name."""
    listing, waiting = Listing(), deque([top])
    above = Path(os.path.realpath(top)).parents
    while waiting:
        path = waiting.popleft()
        try:
            status = path.stat()
            if identity(status) in listing.files or identity(status) in listing.folders:
                listing.repeated.append(path)
            elif stat.S_ISREG(status.st_mode):
                listing.files[identity(status)] = path
            elif not stat.S_ISDIR(status.st_mode):
                listing.left_out[path] = "it is a pipe, a socket or a device"
            elif Path(os.path.realpath(path)) in above:
                listing.left_out[path] = f"it leads to a folder that holds {top}"
            else:
                listing.folders[identity(status)] = path
                entries = sorted(path.iterdir())
                listing.hidden += [entry for entry in entries if entry.name.startswith(".")]
                shown = [entry for entry in entries if not entry.name.startswith(".")]
                links = set(filter(os.path.islink, shown))
                waiting.extendleft(entry for entry in reversed(shown) if entry not in links)
                waiting.extend(sorted(links))
        except OSError as error:
            if path == top:
                raise SentinelError(f"Cannot read {top}: {error.strerror}.") from error
            if not isinstance(error, FileNotFoundError):
                listing.left_out[path] = str(error.strerror)
            elif path.is_symlink():  # anything else was rotated away just now
                listing.left_out[path] = f"it links to {path.readlink()}, which is missing"
    return listing
