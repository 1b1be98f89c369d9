"""The pcapng format. A kernel walks the packets; Python reads the rare blocks that describe them."""

import struct
from collections.abc import Iterator

import numpy as np

from sentinel.capture.buffer import Buffer
from sentinel.capture.frames import BATCH, FRAME, Frames
from sentinel.capture.wire import read16, read32
from sentinel.kernels import Array, Record, kernel, parser

SECTION, INTERFACE, OLD_PACKET, SIMPLE_PACKET, PACKET = 0x0A0D0D0A, 1, 2, 3, 6
BYTE_ORDERS = {b"\x1a\x2b\x3c\x4d": ">", b"\x4d\x3c\x2b\x1a": "<"}
RESOLUTION_OPTION, OFFSET_OPTION = 9, 14
SMALLEST_BLOCK = 12
MAX_INTERFACES = 4096
LAST_SECOND = 2**32 - 1
DESCRIPTION = np.dtype([("link", "i8"), ("snaplen", "i8"), ("rate", "i8"), ("offset", "i8")])

# Why the kernel stopped, when not for want of bytes.
AT_DESCRIPTION, DAMAGED, ZEROS = -1, -2, -3


def read_pcapng(buffer: Buffer) -> Iterator[Frames]:
    index, interfaces = np.empty(BATCH, FRAME), np.empty(MAX_INTERFACES, DESCRIPTION)
    order, known, ts, wanted = "<", 0, 0, SMALLEST_BLOCK
    while wanted != ZEROS and buffer.need(max(wanted, SMALLEST_BLOCK)):
        if wanted == DAMAGED:
            raise buffer.damaged("a block's length or interface is impossible")
        if wanted == AT_DESCRIPTION:
            section = buffer.peek(4) == SECTION.to_bytes(4)
            if section:
                order, known = BYTE_ORDERS.get(buffer.peek(12)[8:], ""), 0
            size = struct.unpack_from(f"{order}I", buffer.peek(8), 4)[0]
            if not order or size < 20 or size % 4:
                raise buffer.damaged("a section or interface header is impossible")
            if not buffer.need(size):
                break
            if not section:
                if known == MAX_INTERFACES:
                    raise buffer.damaged(f"a section has over {MAX_INTERFACES} interfaces")
                interfaces[known] = _describe(buffer.peek(size - 4), order)
                known += 1
            buffer.at += size
        count, buffer.at, wanted = _index_blocks(
            buffer.data[: buffer.end], buffer.at, order == ">", interfaces[:known], ts, index
        )
        if count:
            ts = int(index["ts"][count - 1])
            yield Frames(buffer.data, index[:count])
    if wanted == ZEROS:
        buffer.pass_zeros()
    buffer.finish()


def _describe(block: bytes, order: str) -> tuple[int, int, int, int]:
    link, _, snaplen = struct.unpack_from(f"{order}HHI", block, 8)
    rate, offset, at = 10**6, 0, 16
    while at + 4 <= len(block):
        code, size = struct.unpack_from(f"{order}HH", block, at)
        value = block[at + 4 : at + 4 + size]
        if code == RESOLUTION_OPTION and value:
            rate = (2 if value[0] & 0x80 else 10) ** (value[0] & 0x7F)
        elif code == OFFSET_OPTION and len(value) == 8:
            offset = struct.unpack(f"{order}q", value)[0]
        at += 4 + size + -size % 4
    return link, snaplen, min(rate, 2**62), max(-LAST_SECOND, min(offset, LAST_SECOND))


@kernel
def _index_blocks(
    data: Array, at: int, big_endian: bool, interfaces: Array, ts: int, index: Array
) -> tuple[int, int, int]:
    """Index the packets from `at`. Returns their count, where they end and the bytes needed next."""
    count = 0
    while count < len(index) and at + SMALLEST_BLOCK <= len(data):
        kind, size = read32(data, at, big_endian), read32(data, at + 4, big_endian)
        if kind in (SECTION, INTERFACE):
            return count, at, AT_DESCRIPTION
        if size < SMALLEST_BLOCK or size % 4:
            return count, at, DAMAGED if kind or size else ZEROS
        if at + size > len(data):
            return count, at, size
        if kind in (PACKET, OLD_PACKET, SIMPLE_PACKET):
            frame = index[count]
            frame.ts = ts  # a simple packet has no time of its own
            if not _index_packet(data, at, size, kind, big_endian, interfaces, frame):
                return count, at, DAMAGED
            ts = frame.ts
            count += 1
        at += size
    return count, at, SMALLEST_BLOCK


@parser
def _index_packet(
    data: Array, at: int, block_size: int, kind: int, big_endian: bool, interfaces: Array, frame: Record
) -> bool:
    header = 12 if kind == SIMPLE_PACKET else 28
    room = block_size - header - 4
    if room < 0:
        return False
    number = 0
    if kind != SIMPLE_PACKET:
        number = read32(data, at + 8, big_endian) if kind == PACKET else read16(data, at + 8, big_endian)
    if number >= len(interfaces):
        return False
    interface = interfaces[number]
    wire_size = read32(data, at + header - 4, big_endian)
    if kind == SIMPLE_PACKET:
        size = min(wire_size, room, interface.snaplen or room)
    else:
        size = read32(data, at + 20, big_endian)
        ticks = (read32(data, at + 12, big_endian) & 0x7FFFFFFF) << 32 | read32(data, at + 16, big_endian)
        frame.ts = _nanoseconds(ticks, interface)
    frame.offset, frame.size, frame.link = at + header, size, interface.link
    frame.wire_size = min(max(wire_size, size), 0x7FFFFFFF)
    return size <= room


@parser
def _nanoseconds(ticks: int, interface: Record) -> int:
    seconds = max(0, min(min(ticks // interface.rate, LAST_SECOND) + interface.offset, LAST_SECOND))
    return int(seconds * 1_000_000_000 + int(ticks % interface.rate * (1e9 / interface.rate)))
