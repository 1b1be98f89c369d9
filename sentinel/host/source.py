"""The contract of a source: a plugin that reads the connection records of another program."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sentinel.core.errors import SentinelError
from sentinel.host.contracts import Component

if TYPE_CHECKING:
    import pyarrow as pa

    from sentinel.sources.files import InputFile

FLOW_COLUMNS = {
    "ts": "The first packet's time, in seconds since the epoch",
    "src_ip": "The originator, or a one-way record's sender: text, or 16 bytes with IPv4 as `::ffff:a.b.c.d`",
    "dst_ip": "The other end",
    "protocol": "The IP protocol number",
    "src_port": "For ICMP, its type",
    "dst_port": "For ICMP, its code",
    "duration": "Seconds from the first packet to the last",
    "one_way": "True if the other direction, if there is one, has a record of its own. sentinel pairs them",
    "orig_packets": "Packets from `src_ip`",
    "resp_packets": "Packets from `dst_ip`",
    "packets": "Packets both ways, where the log does not tell them apart",
    "orig_bytes": "Payload bytes from `src_ip`",
    "resp_bytes": "Payload bytes from `dst_ip`",
    "orig_ip_bytes": "Bytes from `src_ip` with their IP headers. These stand in for a missing `orig_bytes`",
    "resp_ip_bytes": "The same from `dst_ip`",
    "orig_flags": "All the TCP flags that `src_ip` sent, as the header's bits",
    "resp_flags": "The same of `dst_ip`",
    "state": "Zeek's `conn_state`. Without it, that is worked out from the flags",
    "name": "The first DNS name, HTTP host or TLS server name that the originator asked for",
    "refused_logins": "Tries to log in that failed, whether by key or by password",
    "logged_in": "Whether a try succeeded",
}
"""The columns of a source's tables. It may leave out any but the first four, and null is "not known"."""
REQUIRED_COLUMNS = tuple(FLOW_COLUMNS)[:4]


@dataclass(frozen=True)
class Reading:
    """What a source is told, and where it accounts for what it leaves out."""

    keep: Sequence[str] = ()
    """More of the log's own columns to pass on as text, under these names, such as a label column.
    They match in any letter case, and one that the log lacks is left out."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Add each record that is left out under its cause, such as "cut short". The user is shown the sums."""


class Source(Component, ABC):
    """Gives connection records as Arrow tables with `FLOW_COLUMNS`, in about the order they were written.

    sentinel sorts them, pairs one-way records, and makes the same features as from packets.
    """

    @abstractmethod
    def recognises(self, file: InputFile) -> bool:
        """Whether this is one of its program's files, even one without connections. Look only at its head."""

    @abstractmethod
    def read(self, files: Sequence[InputFile], reading: Reading) -> Iterator[pa.Table]:
        """The records of all the files, oldest file first, in tables that do not grow with the input."""

    def carried_in(self, capture: InputFile) -> bool:
        """Whether a capture's head shows packets that carry such records. `read` then takes the capture."""
        return False

    def follows(self, target: str) -> bool:
        """Whether `sentinel watch TARGET` is for this source."""
        return False

    def follow(self, target: str, place: Any, reading: Reading) -> Iterator[tuple[pa.Table | None, Any]]:
        """Yield new records, or None at least twice a second, each with the place that comes after them.

        A place is anything that JSON can hold. After a restart `place` is the last one whose records were
        taken care of, and the first time it is None. The first yield says that the source is ready, and
        the generator is closed when `watch` stops.
        """
        raise SentinelError(f'The source "{self.name}" cannot be watched. Use `sentinel analyze`.')
