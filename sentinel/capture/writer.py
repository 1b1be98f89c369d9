"""Writing a few frames back to a file."""

import struct
from collections.abc import Iterable
from pathlib import Path

from sentinel.capture.frames import Frames
from sentinel.capture.pcapng import INTERFACE, PACKET, RESOLUTION_OPTION, SECTION
from sentinel.core.errors import SentinelError

NANOSECOND_PCAP, SNAP_LENGTH = 0xA1B23C4D, 262144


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


def write_pcap(path: Path, batches: Iterable[Frames]) -> int:
    """As `write_pcapng`, in the classic format, which holds one link type."""
    only, count = None, 0
    with path.open("wb") as file:
        for frames in batches:
            for ts, offset, size, wire_size, link in frames.index.tolist():
                if only is None:
                    only = link
                    file.write(struct.pack("<IHH8xII", NANOSECOND_PCAP, 2, 4, SNAP_LENGTH, link))
                elif link != only:
                    raise SentinelError("A pcap cannot hold packets of several link types. Write a .pcapng.")
                header = struct.pack("<4I", *divmod(ts, 10**9), size, wire_size)
                file.write(header + frames.data[offset : offset + size].tobytes())
            count += len(frames.index)
    return count


def _block(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + size + body + size
