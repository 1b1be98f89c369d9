"""From frames to tracked connections. This needs no pandas, so it can run while that loads."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from sentinel.capture.frames import Frames
from sentinel.capture.sources import read_captures
from sentinel.capture.stream import decoded
from sentinel.connections.payload import payload_limits
from sentinel.connections.tracker import Tracked, track_connections
from sentinel.core.background import ahead
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.kernels import SEED


def start_tracking(
    source: Iterable[Frames],
    host: Host,
    counts: Counter[str],
    kinds: Iterable[type[Extractor]],
    tshark: bool,
    seed: int = SEED,
) -> Iterator[Tracked]:
    """Reading begins at once, on a thread of its own, and keeps the payload that `kinds` ask for."""
    limits = payload_limits([request for kind in kinds for request in kind.payload])
    packets = decoded(source, counts, host.settings.capture.filter, tshark)
    return ahead(track_connections(packets, limits, host.settings.capture.max_connections, counts, seed))


def track_captures(paths: Iterable[Path], host: Host, counts: Counter[str]) -> Iterator[Tracked]:
    return start_tracking(read_captures(paths), host, counts, host.classes(Extractor).values(), tshark=True)
