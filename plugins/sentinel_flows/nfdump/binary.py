"""nfdump refuses a file that is cut or still being written. A copy with a mended header gives its records."""

import os
import shutil
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from sentinel import InputFile, Reading
from sentinel_flows.programs import plain_file
from sentinel_flows.streams import CUT

HEADER = struct.Struct("<2xH12xB1xH4xQ4xI")
"""Layout version, compression, appendix blocks, the appendix's offset, and data blocks."""
APPENDIX_BLOCKS_AT, APPENDIX_AT, BLOCKS_AT = 18, 24, 36
BLOCK = struct.Struct("<II4x")
"""Records and bytes."""
RECORD = struct.Struct("<2xH")
"""Bytes, with this header."""
LARGEST_BLOCK = 16 << 20


@contextmanager
def readable_file(file: InputFile, reading: Reading) -> Iterator[IO[bytes] | None]:
    """None if it has no whole record."""
    if len(file.head) < HEADER.size:
        reading.skipped[CUT] += 1
        yield None
        return
    version, compression, appendix_blocks, appendix, _ = HEADER.unpack_from(file.head)
    with plain_file(file, reading) as stored:
        size = os.fstat(stored.fileno()).st_size
        if version != 2 or (appendix_blocks and _whole_blocks(stored, appendix, size)[0] >= appendix_blocks):
            yield stored
            return
        with _mended(stored, min(appendix or size, size), bool(compression), reading) as copy:
            yield copy


def _whole_blocks(stored: IO[bytes], at: int, end: int) -> tuple[int, int]:
    """How many there are from `at` on, and where they end."""
    count = 0
    while at + BLOCK.size <= end:
        _, size = BLOCK.unpack(os.pread(stored.fileno(), BLOCK.size, at))
        if not size or at + BLOCK.size + size > end:
            break
        count, at = count + 1, at + BLOCK.size + size
    return count, at


@contextmanager
def _mended(stored: IO[bytes], end: int, compressed: bool, reading: Reading) -> Iterator[IO[bytes] | None]:
    blocks, at = _whole_blocks(stored, HEADER.size, end)
    rest = os.pread(stored.fileno(), max(0, min(end - at, LARGEST_BLOCK)), at)
    changes = {APPENDIX_BLOCKS_AT: bytes(2), APPENDIX_AT: bytes(8)}
    if rest:
        records, size = (0, 0) if compressed else _whole_records(rest[BLOCK.size :])
        reading.skipped[CUT] += max(int.from_bytes(rest[:4], "little") - records, 1)
        if records:
            blocks += 1
            changes[at] = struct.pack("<II", records, size)
    changes[BLOCKS_AT] = struct.pack("<I", blocks)
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stored, copy)
        for offset, data in changes.items():
            copy.seek(offset)
            copy.write(data)
        copy.seek(0)
        yield copy if blocks else None


def _whole_records(block: bytes) -> tuple[int, int]:
    """How many there are, and their bytes."""
    count = at = 0
    while at + RECORD.size <= len(block):
        (size,) = RECORD.unpack_from(block, at)
        if not RECORD.size <= size <= len(block) - at:
            break
        count, at = count + 1, at + size
    return count, at
