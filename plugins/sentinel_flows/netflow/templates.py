"""Templates: which field lies where in a record."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sentinel_flows.columns import Array
from sentinel_flows.netflow.messages import FIRST_DATA_SET, IPFIX, PAIR, V9, Malformed

VARIABLE = 0xFFFF
ENTERPRISE = 0x8000
REVERSE = 29305 << 16
"""Added to a field's number, the same field of the other direction (RFC 5103)."""
SCOPE = 1 << 48
"""Added to v9's scope fields, which have numbers of their own."""
MAX_FIELDS = 512
Fields = tuple[tuple[int, int], ...]
"""Each one's number, with its enterprise's number above the lowest 16 bits, and its size."""
V5_FIELDS: Fields = (
    *((8, 4), (12, 4), (15, 4), (10, 2), (14, 2), (2, 4), (1, 4), (22, 4), (21, 4)),
    *((7, 2), (11, 2), (210, 1), (6, 1), (4, 1), (210, 9)),
)


@dataclass(eq=False)
class Template:
    version: int
    fields: Fields
    options: bool = False
    """Its records describe the exporter, not flows."""
    shown: set[str] = field(default_factory=set)
    """What its records have proved that the exporter really fills in."""

    def __post_init__(self) -> None:
        self.places: dict[int, slice] = {}
        """Where each field is, once those of variable length are taken out."""
        self.size = 0
        for number, size in self.fields:
            if not 0 <= size <= VARIABLE:
                raise Malformed
            if 0 < size < VARIABLE:
                self.places.setdefault(number, slice(self.size, self.size + size))
                self.size += size
        if not self.size or len(self.fields) > MAX_FIELDS:
            raise Malformed

    @cached_property
    def _steps(self) -> Array | None:
        sizes = [-1 if size == VARIABLE else size for _, size in self.fields]
        return np.array(sizes, np.int64) if -1 in sizes else None

    def records(self, data: bytes) -> tuple[bytes, bool]:
        """A data set's whole records, each of `size` bytes, and whether only padding was left over."""
        if self._steps is None:
            used = len(data) - len(data) % self.size
            records = data[:used]
        else:
            from sentinel_flows.netflow.variable import copy_fixed_fields

            out = np.empty(len(data), np.uint8)
            used, written = copy_fixed_fields(np.frombuffer(data, np.uint8), self._steps, out)
            records = out[:written].tobytes()
        return records, len(data) - used < 4 or not any(data[used:])


def parse_templates(data: bytes, version: int, options: bool) -> Iterator[tuple[int, Template]]:
    at = 0
    try:
        while len(data) - at >= PAIR.size and any(data[at : at + PAIR.size]):
            number, count = PAIR.unpack_from(data, at)
            at += PAIR.size
            if version == IPFIX and not count:  # withdrawn: a number that is used again is defined again
                continue
            scopes = 0
            if options:
                if version == V9:  # the scope's bytes, then those of the rest
                    scopes = count // PAIR.size
                    count = scopes + int.from_bytes(data[at : at + 2]) // PAIR.size
                at += 2
            fields = []
            for index in range(count):
                name, size = PAIR.unpack_from(data, at)
                at += PAIR.size
                if version == IPFIX and name & ENTERPRISE:
                    name = name - ENTERPRISE + (struct.unpack_from("!I", data, at)[0] << 16)
                    at += 4
                fields.append((name + SCOPE * (index < scopes), size))
            if number < FIRST_DATA_SET:
                raise Malformed
            yield number, Template(version, tuple(fields), options)
    except struct.error as error:
        raise Malformed from error
