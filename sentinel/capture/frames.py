"""A batch of link-layer frames: what every packet source gives."""

from dataclasses import dataclass, field

import numpy as np

from sentinel.kernels import Array

BATCH = 1 << 15
"""The most frames that a file reader gives at once."""

RAW_LINK = 101
"""The link type of a bare IP packet."""

FRAME = np.dtype(
    [
        ("ts", "i8"),  # nanoseconds since the epoch
        ("offset", "i8"),  # where the frame starts in `data`
        ("size", "i4"),  # bytes captured
        ("wire_size", "i4"),
        ("link", "i4"),  # a LINKTYPE_ number of the pcap format
    ],
    align=True,
)


@dataclass
class Frames:
    """Valid only until the source is asked for its next batch: the buffers are reused."""

    data: Array
    """Writable, contiguous bytes."""
    index: Array
    clock: int | None = None
    """A live source's promise that no earlier packet will come. Rows that are due are then given at once."""
    outcomes: dict[int, int] = field(default_factory=dict)
    """Once they are decoded: how many frames had each outcome."""
    filtered: bool = False
    """A live source has applied the filter, with facts that the frames lack, such as their direction."""


def joined(parts: list[Frames]) -> Frames:
    """A copy of batches of a file, one after the other. None may be empty."""
    pieces, indexes, filled = [], [], 0
    for frames in parts:
        index = frames.index.copy()
        start, end = index["offset"][0], index["offset"][-1] + index["size"][-1]
        index["offset"] += filled - start
        filled += end - start
        pieces.append(frames.data[start:end])
        indexes.append(index)
    return Frames(np.concatenate(pieces), np.concatenate(indexes, dtype=FRAME))
