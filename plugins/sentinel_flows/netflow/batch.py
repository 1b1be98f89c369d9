"""Data sets wait here until there are enough to convert at once."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sentinel_flows.columns import EARLIEST, LATEST, flow_table
from sentinel_flows.netflow.exporters import Domain
from sentinel_flows.netflow.fields import Records
from sentinel_flows.netflow.records import only_announces, to_columns
from sentinel_flows.netflow.templates import Template
from sentinel_flows.netflow.times import TOLERANCE, Sent

MAX_RECORDS, MAX_BYTES = 1 << 16, 8 << 20
LONGEST_WAIT = 86400
"""Seconds from a flow's end to its export that are believed of a live exporter."""
LONGEST_FLOW = 366 * 86400
SAMPLING_INTERVAL, SAMPLER_INTERVAL, PACKETS_TAKEN, PACKETS_PASSED, SAMPLE_SIZE, POPULATION = (
    34,
    50,
    305,
    306,
    309,
    310,
)


class Stamp(NamedTuple):
    """A message's times, in seconds since the epoch."""

    exported: float
    boot: float
    correction: float


class Batch:
    def __init__(self, skipped: Counter[str], live: bool) -> None:
        self._skipped, self._live = skipped, live
        self._sets: dict[tuple[Domain, Template], list[tuple[bytes, Stamp, int]]] = defaultdict(list)
        self._records = self._bytes = 0

    @property
    def full(self) -> bool:
        return self._records >= MAX_RECORDS or self._bytes >= MAX_BYTES

    def add(self, domain: Domain, template: Template, records: bytes, stamp: Stamp) -> None:
        self._sets[domain, template].append((records, stamp, self._records))
        self._records += len(records) // template.size
        self._bytes += len(records)

    def take(self) -> pa.Table | None:
        """The flows, in the order in which they were added."""
        tables = [table for key, sets in self._sets.items() if (table := self._convert(*key, sets))]
        self._sets.clear()
        self._records = self._bytes = 0
        return pa.concat_tables(tables).sort_by("order").drop_columns("order") if tables else None

    def _convert(
        self, domain: Domain, template: Template, sets: list[tuple[bytes, Stamp, int]]
    ) -> pa.Table | None:
        pieces, stamps, positions = zip(*sets, strict=True)
        records, counts = (
            Records(template, b"".join(pieces)),
            [len(piece) // template.size for piece in pieces],
        )
        if not (ends := records.addresses()):
            self._skipped["without IP addresses"] += len(records)
            return None
        domain.note_sampling(sampling_rate(records))
        exported, boot, correction = np.repeat(np.array(stamps, float), counts, axis=0).T
        columns = to_columns(records, ends, Sent(exported, boot))
        duration = np.where(columns["duration"] <= LONGEST_FLOW, columns["duration"], np.nan)
        start, length = columns["ts"] + correction, np.nan_to_num(duration)
        # One record from the future would end every window, and make all that follow it seem late.
        wait = exported + correction - start - length
        absurd = (wait < -TOLERANCE) | (start < EARLIEST) | (self._live & (wait > LONGEST_WAIT))
        if absurd.any():
            domain.warn("dates flows far from their export. They are moved to end at that time.")
            start = np.where(absurd, start + wait, start)
        columns |= {"ts": start, "duration": duration, "order": np.repeat(np.array(positions, float), counts)}
        kept = np.ones(len(records), bool)
        for cause, where in (
            ("without a protocol", np.isnan(columns["protocol"])),
            ("only announcing a flow", only_announces(records)),
            ("dated by a clock that is not set", ~((start >= EARLIEST) & (start < LATEST))),
        ):
            if count := int((kept & where).sum()):
                self._skipped[cause] += count
                kept &= ~where
        return flow_table(columns).filter(kept)


def sampling_rate(records: Records) -> float:
    """The highest that these records state, as 1 packet in so many. 0 if they state none."""
    rates = [
        records.filled(SAMPLING_INTERVAL, SAMPLER_INTERVAL),
        1 + records.number(PACKETS_PASSED) / records.filled(PACKETS_TAKEN),
        records.number(POPULATION) / records.filled(SAMPLE_SIZE),
    ]
    if PACKETS_PASSED not in records.template.places:  # then exporters put the whole rate here
        rates.append(records.number(PACKETS_TAKEN))
    return float(np.nan_to_num(rates).max())
