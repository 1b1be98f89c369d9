"""Writing a few frames back to a file."""

import struct
from collections.abc import Iterable
from pathlib import Path

from sentinel.capture.frames import Frames
from sentinel.capture.pcapng import INTERFACE, PACKET, RESOLUTION_OPTION, SECTION


def write_pcapng(path: Path, batches: Iterable[Frames]) -> int:
    """Write the frames, of any mix of link types, and return how many there were."""
    links: list[int] = []
    count = 0
    with path.open("wb") as file:
        file.write(_block(SECTION, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)))
        for frames in batches:
            for ts, offset, size, wire_size, link in frames.index.tolist():
                if link not in links:
                    links.append(link)
                    file.write(
                        _block(INTERFACE, struct.pack("<HHIHHB7x", link, 0, 0, RESOLUTION_OPTION, 1, 9))
                    )
                header = struct.pack("<5I", links.index(link), *divmod(ts, 1 << 32), size, wire_size)
                file.write(_block(PACKET, header + frames.data[offset : offset + size].tobytes()))
            count += len(frames.index)
    return count


def _block(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + size + body + size
