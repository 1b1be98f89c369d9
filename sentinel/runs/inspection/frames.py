"""Picks the frames of some connections out of captures, as they were captured."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sentinel.capture import packets as p
from sentinel.capture.bpf import apply_filter
from sentinel.capture.decode import decode
from sentinel.capture.fragments import PATIENCE
from sentinel.capture.frames import Frames
from sentinel.capture.sources import read_captures
from sentinel.capture.stream import Decoded, reassemble, unwrap
from sentinel.kernels import Array
from sentinel.runs.inspection.spans import ADDRESSES, Spans, datagram_keys, flow_keys, quoted_keys, spans

_HEADER = np.dtype(
    [*((name, ">i8") for name in ADDRESSES), ("protocol", "u1"), ("others", "V3"), ("fragment_id", ">u4")]
)
"""What the reassembler puts in front of a datagram."""


def frames_of(paths: Sequence[Path], bpf: str | None, connections: Array) -> Iterator[Frames]:
    """Both directions, with their tunnel headers, fragments and the ICMP errors that answer them."""
    parts, original = [connections], Frames(np.empty(0), np.empty(0))

    def read() -> Iterator[Decoded]:
        nonlocal original
        for frames in read_captures(paths):
            original = apply_filter(bpf, frames) if bpf else frames
            yield original, decode(original)

    # A fragment has no ports, so the datagrams name their pieces: first the inner, then a tunnel's own.
    if any(p.FRAGMENT in frames.outcomes for frames, _ in unwrap(read())):
        for depth in 2, 1:
            batches, wanted = unwrap(read()), Spans(parts)
            for _ in range(depth):
                batches = reassemble(batches, Counter())
            parts += [_datagrams(frames, _among(wanted, packets)) for frames, packets in batches]
    wanted = Spans(parts)
    for _, packets in unwrap(read()):
        yield Frames(original.data, original.index[_among(wanted, packets)])


def first(batches: Iterator[Frames], limit: int) -> Iterator[Frames]:
    for frames in batches:
        yield Frames(frames.data, frames.index[:limit])
        if (limit := limit - len(frames.index)) <= 0:
            return


def _among(wanted: Spans, packets: Array) -> Array:
    whole, chosen = packets["outcome"] == p.DECODED, np.zeros(len(packets), bool)
    for which, keys in (
        (whole, flow_keys),
        (whole & (packets["quoted_protocol"] != 0), quoted_keys),
        (packets["outcome"] == p.FRAGMENT, datagram_keys),
    ):
        some = packets[which]
        chosen[which] |= wanted.cover(keys(some), some["ts"])
    return chosen


def _datagrams(frames: Frames, chosen: Array) -> Array:
    index = frames.index[chosen & (frames.index["link"] == p.DATAGRAM_LINK)]
    headers = frames.data[index["offset"][:, None] + np.arange(p.DATAGRAM_HEADER)].view(_HEADER)[:, 0]
    done = index["ts"] // 1000
    return spans(datagram_keys(headers), done - PATIENCE, done)
