"""A capture's UDP payloads, for a source whose records travel in them."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from sentinel.capture.packets import DECODED, UDP
from sentinel.capture.sources import read_captures
from sentinel.capture.stream import decoded
from sentinel.connections.addresses import address_text


def read_datagrams(path: Path) -> Iterator[tuple[float, str, bytes]]:
    """Each one's time, sender and bytes."""
    for frames, packets in decoded(read_captures([path]), Counter(), None, False):
        udp = packets[(packets["outcome"] == DECODED) & (packets["protocol"] == UDP)]
        senders = address_text(udp["src_hi"].copy(), udp["src_lo"].copy()).to_pylist()
        for sender, (ts, at, size) in zip(senders, udp[["ts", "payload", "captured"]].tolist(), strict=True):
            yield ts / 1e6, sender, frames.data[at : at + size].tobytes()
