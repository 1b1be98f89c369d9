"""The classic pcap format."""

import struct
from collections.abc import Iterator

import numpy as np

from sentinel.capture.buffer import Buffer
from sentinel.capture.frames import BATCH, FRAME, Frames
from sentinel.capture.magic import PCAP
from sentinel.capture.wire import read32
from sentinel.kernels import Array, kernel

FILE_HEADER = 24


def read_pcap(buffer: Buffer) -> Iterator[Frames]:
    order, tick, header = PCAP[buffer.peek(4)]
    if buffer.need(FILE_HEADER):
        # The upper bits of the link type tell of frame checksums, which IP lengths make harmless.
        link = struct.unpack_from(order + "I", buffer.peek(FILE_HEADER), 20)[0] & 0xFFFF
        buffer.at += FILE_HEADER
        index, wanted = np.empty(BATCH, FRAME), header
        while wanted and buffer.need(wanted):
            count, buffer.at, wanted = _index_records(
                buffer.data[: buffer.end], buffer.at, order == ">", tick, header, link, index
            )
            if count:
                yield Frames(buffer.data, index[:count])
        if not wanted:
            buffer.pass_zeros()
    buffer.finish()


@kernel
def _index_records(
    data: Array, at: int, big_endian: bool, tick: int, header: int, link: int, index: Array
) -> tuple[int, int, int]:
    """Index the whole records from `at`. Returns their count, where they end and the bytes needed next.

    At a record of zeros, none are needed.
    """
    count = 0
    while count < len(index) and at + header <= len(data):
        seconds, size = read32(data, at, big_endian), read32(data, at + 8, big_endian)
        if seconds == 0 and size == 0:
            return count, at, 0
        if at + header + size > len(data):
            return count, at, header + size
        frame = index[count]
        frame.ts = seconds * 1_000_000_000 + read32(data, at + 4, big_endian) * tick
        frame.offset, frame.size, frame.link = at + header, size, link
        frame.wire_size = min(max(read32(data, at + 12, big_endian), size), 0x7FFFFFFF)
        at += header + size
        count += 1
    return count, at, header
