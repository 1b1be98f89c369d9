"""The payload that comes with a batch of rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sentinel.capture.packets import UDP
from sentinel.connections.layout import CHUNK, SNAPSHOT
from sentinel.core.errors import PluginError
from sentinel.host.contracts import PayloadRequest
from sentinel.kernels import Array, to_records

if TYPE_CHECKING:
    import pandas as pd

MAX_PAYLOAD = 1 << 20
"""The most that an extractor may ask for, each way."""
OPENING = np.dtype([("lead", "i8"), ("mask", "i8"), ("length", "i8"), ("size", "i8")])


class Limits(NamedTuple):
    """The bytes wanted each way."""

    by_port: Array
    """By protocol (TCP, UDP) and responder's port."""
    openings: Array


class Chunk(NamedTuple):
    """The next bytes of a TCP stream, or one UDP datagram."""

    connection: int
    from_originator: bool
    gap: int
    """Bytes missing just before these."""
    data: bytes


@dataclass
class Payload:
    """Use `replay`; or, in a kernel, the arrays. A connection's chunks may come before its start row."""

    rows: int = 0
    chunks: Array = field(default_factory=lambda: np.empty(0, CHUNK))
    data: Array = field(default_factory=lambda: np.empty(0, np.uint8))
    available: bool = True
    """False for rows from logs, which come without their bytes."""
    _snapshots: Array | None = None

    def records(self, rows: "pd.DataFrame") -> Array:
        """The rows' numbers as one structured array for a kernel, with 0 for what a log lacks.

        For rows from packets it shares their memory, and must not be changed.
        """
        if self._snapshots is not None and len(self._snapshots) == len(rows):
            return self._snapshots
        return to_records(rows, SNAPSHOT)

    def replay(self, feed: Callable[[Chunk], None]) -> Iterator[int]:
        """Yield each row's position, after calling `feed` with the chunks that came before that row."""
        done = 0
        fields = ["row", "connection", "from_originator", "gap", "offset", "size"]
        for row, connection, from_originator, gap, offset, size in self.chunks[fields].tolist():
            yield from range(done, row)
            done = row
            feed(Chunk(connection, from_originator, gap, self.data[offset : offset + size].tobytes()))
        yield from range(done, self.rows)

    def within(self, limits: Limits) -> "Payload":
        """Only what one extractor asked for, so that other plugins do not change what it sees."""
        chunks = self.chunks
        wanted = limits.by_port[(chunks["protocol"] == UDP).astype(int), chunks["port"]]
        leads, lead_sizes = chunks["lead"].copy(), chunks["lead_size"].copy()
        for lead, mask, length, size in limits.openings.tolist():
            matches = (leads & mask == lead) & (lead_sizes >= length)
            wanted[matches & (wanted < size)] = size
        room = wanted - chunks["position"]
        if (room >= chunks["size"]).all():
            return self
        chunks = chunks[room > 0]
        chunks["size"] = np.minimum(chunks["size"], room[room > 0])
        return replace(self, chunks=chunks)


def payload_limits(requests: Sequence[PayloadRequest]) -> Limits:
    by_port, openings = np.zeros((2, 1 << 16), np.int32), []
    for request in requests:
        if not 0 <= request.size <= MAX_PAYLOAD or not all(0 < len(text) <= 4 for text in request.openings):
            raise PluginError(f"{request} is past the limits: {MAX_PAYLOAD:,} bytes, and openings of 1 to 4.")
        for text in request.openings:
            lead, mask = (int.from_bytes(part.ljust(4, b"\0")) for part in (text, b"\xff" * len(text)))
            openings.append((lead, mask, len(text), request.size))
        for protocol in () if request.openings else request.protocols:
            place = (
                ("tcp", "udp").index(protocol),
                slice(None) if request.ports is None else list(request.ports),
            )
            by_port[place] = np.maximum(by_port[place], request.size)
    return Limits(by_port, np.array(openings, OPENING))
