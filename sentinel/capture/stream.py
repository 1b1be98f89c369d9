"""A packet source, filtered, decoded and reassembled."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from sentinel.capture import packets as p
from sentinel.capture.bpf import apply_filter
from sentinel.capture.decode import decode
from sentinel.capture.fragments import Reassembler
from sentinel.capture.frames import FRAME, Frames
from sentinel.kernels import Array

Decoded = tuple[Frames, Array]


def decoded(
    source: Iterable[Frames], counts: Counter[str], bpf: str | None = None, tshark: bool = False
) -> Iterator[Decoded]:
    """Each batch of frames with its packets. With `tshark`, Wireshark helps with unknown frames."""
    batches = _decode(source, counts, bpf)
    if tshark:
        batches = unwrap(batches)
    # Twice, since a fragmented tunnel can carry fragments.
    for frames, packets in reassemble(reassemble(batches, counts), counts):
        counts.update(
            {f"skipped: {p.SKIP_CAUSES[cause]}": n for cause, n in frames.outcomes.items() if cause}
        )
        yield frames, packets


def _decode(source: Iterable[Frames], counts: Counter[str], bpf: str | None) -> Iterator[Decoded]:
    for frames in source:
        total = len(frames.index)
        counts["packets"] += total
        if bpf and not frames.filtered:
            frames = apply_filter(bpf, frames)
            counts["skipped: left out by the filter"] += total - len(frames.index)
        yield frames, decode(frames)


def unwrap(batches: Iterator[Decoded]) -> Iterator[Decoded]:
    unwrapper = None
    for frames, packets in batches:
        if min(frames.outcomes, default=0) <= p.UNKNOWN_LINK:
            from sentinel.capture.wireshark import Unwrapper, has_tshark

            unwrapper = unwrapper or Unwrapper()
            if has_tshark() and (unwrapped := unwrapper.unwrap(frames, packets)):
                frames, packets = unwrapped, decode(unwrapped)
        yield frames, packets


def reassemble(batches: Iterator[Decoded], counts: Counter[str]) -> Iterator[Decoded]:
    reassembler = Reassembler(counts)
    for frames, packets in batches:
        # A live stream compiles the kernel on its first tick, and not when fragments start to flood in.
        if reassembler.waiting or not len(packets) or p.FRAGMENT in frames.outcomes:
            frames = reassembler.join(frames, packets)
            packets = decode(frames)
        yield frames, packets
    if reassembler.waiting:
        nothing = Frames(np.empty(0, np.uint8), np.empty(0, FRAME))
        frames = reassembler.join(nothing, decode(nothing), last=True)
        yield frames, decode(frames)
