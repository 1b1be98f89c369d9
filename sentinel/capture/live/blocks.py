"""Lists the packets in a block of the ring. The layout is that of linux/if_packet.h."""

import numpy as np

from sentinel.capture.frames import RAW_LINK
from sentinel.kernels import Array, kernel, parser

ETHERNET_DEVICE, LOOPBACK_DEVICE = 1, 772
ETHERNET_LINK = 1

# In 32-bit words from the start of a block.
STATUS, COUNT, FIRST = 2, 3, 4
SMALLEST_ENTRY = 80

SIGHTING = np.dtype([("digest", "u8"), ("ts", "i8"), ("place", "i8")])
CROSSING = 1_000_000_000
"""Nanoseconds within which a packet that is seen at a second place is the same packet."""


@kernel
def list_block(data: Array, words: Array, start: int, index: Array, count: int, seen: Array) -> int:
    """Add the block's packets to the `count` that `index` has, and give the new count.

    `words` is `data` as 32-bit numbers. `seen` is empty, or a table that takes out second sightings.
    """
    entry = start + _word(words, start // 4 + FIRST)
    for _ in range(_word(words, start // 4 + COUNT)):
        at = entry // 4
        link_start, network_start = _halves(words, at + 6)
        device, _ = _halves(words, at + 14)
        framed = device in (ETHERNET_DEVICE, LOOPBACK_DEVICE)
        skipped = 0 if framed else network_start - link_start
        frame = index[count]
        frame.ts = _word(words, at + 1) * 1_000_000_000 + _word(words, at + 2)
        frame.offset = entry + link_start + skipped
        frame.size = max(_word(words, at + 3) - skipped, 0)
        frame.wire_size = max(_word(words, at + 4) - skipped, 0)
        frame.link = ETHERNET_LINK if framed else RAW_LINK
        count += 1
        if len(seen):
            digest = _digest(data, entry + network_start, frame.offset + frame.size)
            place = _word(words, at + 13) << 8 | data[entry + 58]  # the interface and the direction
            sighting = seen[np.int64(digest >> np.uint64(32)) % len(seen)]
            if sighting.digest == digest and sighting.place != place and frame.ts - sighting.ts < CROSSING:
                count -= 1
            else:
                sighting.digest, sighting.ts, sighting.place = digest, frame.ts, place
        entry += _word(words, at)
    return count


@parser
def _word(words: Array, at: int) -> int:
    """Signed, because Numba makes a float of a signed number plus an unsigned one."""
    return np.int64(words[at])  # type: ignore[return-value]


@parser
def _halves(words: Array, at: int) -> tuple[int, int]:
    """The two 16-bit numbers in a word, in their order in memory."""
    high, low = divmod(_word(words, at), 1 << 16)
    return (low, high) if np.little_endian else (high, low)


@parser
def _digest(data: Array, start: int, end: int) -> np.uint64:
    """A hash of the packet's start, less what a bridge or a router changes: padding, TTL and checksums."""
    changing, protocol, header = 0, 0, 0
    if end - start >= 20 and data[start] >> 4 == 4:
        end = min(end, start + max(20, data[start + 2] * 256 + data[start + 3]))
        changing, protocol, header = 1 << 1 | 1 << 8 | 3 << 10, data[start + 9], (data[start] & 15) * 4
    elif end - start >= 40 and data[start] >> 4 == 6:
        changing, protocol, header = 1 << 1 | 1 << 7, data[start + 6], 40
    checksum = header + 16 if protocol == 6 else header + 6 if protocol == 17 else -2
    digest = np.uint64(0xCBF29CE484222325)  # FNV-1a
    for offset in range(min(end - start, header + 40)):
        if not (offset < 12 and changing >> offset & 1) and not checksum <= offset <= checksum + 1:
            digest = (digest ^ np.uint64(data[start + offset])) * np.uint64(0x100000001B3)
    return digest * np.uint64(0x9E3779B97F4A7C15)
