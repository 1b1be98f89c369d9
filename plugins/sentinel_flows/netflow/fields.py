"""The fields of many records at once. Their numbers are those of IANA's IPFIX registry."""

import numpy as np

from sentinel_flows.columns import Array, first_known, known_if
from sentinel_flows.netflow.templates import Template

LARGEST = 2.0**53
V4_PREFIX = np.frombuffer(bytes(10) + b"\xff\xff", np.uint8)


class Records:
    def __init__(self, template: Template, data: bytes) -> None:
        self.template = template
        self._rows = np.frombuffer(data, np.uint8).reshape(-1, template.size)

    def __len__(self) -> int:
        return len(self._rows)

    def bytes_of(self, number: int, least: int, most: int) -> Array | None:
        place = self.template.places.get(number)
        return self._rows[:, place] if place and least <= place.stop - place.start <= most else None

    def number(self, *numbers: int, most: float = LARGEST) -> Array:
        """The first of these fields that is there, in whatever size it was sent. NaN if there is none."""
        for number in numbers:
            if (field := self.bytes_of(number, 1, 8)) is not None:
                wide = np.zeros((len(self), 8), np.uint8)
                wide[:, 8 - field.shape[1] :] = field
                values = wide.view(">u8")[:, 0].astype(float)
                return known_if(values <= most, values)
        return np.full(len(self), np.nan)

    def filled(self, *numbers: int) -> Array:
        """In each record, the first of these that is not 0: exporters send 0 for fields that do not apply."""
        there = [self.number(number) for number in numbers if number in self.template.places]
        return first_known(*(known_if(values > 0, values) for values in there), self.number())

    def addresses(self) -> tuple[Array, Array] | None:
        """Both ends, as rows of 16 bytes. A template may have room for both IP versions."""
        v4 = [field for number in (8, 12) if (field := self.bytes_of(number, 4, 4)) is not None]
        v6 = [field for number in (27, 28) if (field := self.bytes_of(number, 16, 16)) is not None]
        if len(v4) < 2:
            return (v6[0], v6[1]) if len(v6) == 2 else None
        ends = [np.hstack([np.broadcast_to(V4_PREFIX, (len(self), 12)), field]) for field in v4]
        if len(v6) == 2:
            used = (v6[0] | v6[1]).any(axis=1, keepdims=True)
            ends = [np.where(used, long, short) for long, short in zip(v6, ends, strict=True)]
        return ends[0], ends[1]

    def ever(self, what: str, shown: Array) -> Array:
        """Whether this record or an earlier one of its template has shown it."""
        so_far = np.logical_or.accumulate(shown) | (what in self.template.shown)
        if shown.any():
            self.template.shown.add(what)
        return np.asarray(so_far)
