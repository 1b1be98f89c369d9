"""From frames to connection rows. Reading needs no pandas, so it can begin while that loads."""

from collections import Counter
from collections.abc import Iterable, Iterator

from sentinel.capture.frames import Frames
from sentinel.capture.stream import decoded
from sentinel.connections.payload import payload_limits
from sentinel.connections.tracker import Tracked, track_connections
from sentinel.core.background import ahead
from sentinel.core.rows import CONNECTION, Batch
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.kernels import SEED

AHEAD = 5
"""Batches by which tracking may lead. It is the slowest step, and must not wait while the others load."""


def read_packets(
    frames: Iterable[Frames],
    host: Host,
    counts: Counter[str],
    kinds: Iterable[type[Extractor]],
    tshark: bool = False,
    seed: int = SEED,
) -> Iterator[Batch]:
    """Reading begins at once, on a thread of its own, and keeps the payload that `kinds` ask for.

    Processes that share a `seed` give an address the same key.
    """
    limits = payload_limits([request for kind in kinds for request in kind.payload])
    packets = decoded(frames, counts, host.settings.capture.filter, tshark)
    tracked = track_connections(packets, limits, host.settings.capture.max_connections, counts, seed)
    return map(_as_batch, ahead(tracked, AHEAD))


def _as_batch(tracked: Tracked) -> Batch:
    import pandas as pd

    from sentinel.connections.rows import row_columns

    rows = pd.DataFrame(row_columns(tracked.snapshots), copy=False)
    return Batch(CONNECTION, rows, tracked.clock, tracked.steady_clock, tracked.payload)
