"""Telling captures from other files."""

import logging
from pathlib import Path

from sentinel.core.compression import open_input
from sentinel.core.errors import SentinelError
from sentinel.core.files import STDIN
from sentinel.core.folders import list_folder

log = logging.getLogger(__name__)

PCAPNG = b"\n\r\r\n"
PCAP = {
    magic.to_bytes(4, "big")[::step]: (order, tick, header)
    for magic, tick, header in [(0xA1B2C3D4, 1000, 16), (0xA1B23C4D, 1, 16), (0xA1B2CD34, 1000, 24)]
    for order, step in [(">", 1), ("<", -1)]
}
"""Byte order, nanoseconds in a tick and size of a record's header, by magic number."""


def is_capture(path: Path, or_unreadable: bool = False) -> bool:
    """Whether the path holds packets. A pipe cannot be read twice, so it is taken to."""
    if path.is_dir():
        return any(is_capture(file, or_unreadable) for file in list_folder(path).files.values())
    if is_pipe(path):
        return True
    try:
        with open_input(path) as stream:
            magic = stream.read(4)
    except Exception as error:  # each decompressor has its own kind
        if or_unreadable:
            return True
        if isinstance(error, SentinelError):
            raise
        raise SentinelError(f"Cannot read {path}: {error}") from error
    return magic in PCAP or magic == PCAPNG


def is_pipe(path: Path) -> bool:
    return path == STDIN or path.is_fifo()


def files_in(folder: Path) -> list[Path]:
    """The files at any depth, each once, through links too. Says what it leaves out."""
    listing = list_folder(folder)
    for path, cause in listing.left_out.items():
        log.warning("Left out %s: %s.", path, cause)
    for paths, cause in (listing.hidden, "hidden"), (listing.repeated, "read under another name"):
        if paths:
            more = f" and {len(paths) - 3:,} more" if len(paths) > 3 else ""
            log.info("Passed over %s%s: %s.", ", ".join(map(str, paths[:3])), more, cause)
    return sorted(listing.files.values())
