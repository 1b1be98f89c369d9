"""The 19 window features: over the last two seconds, and over the last 255 connections.

Both windows are tails of one ring of starts. Counters go up as a start enters and down as it
leaves, so a row costs the same however full the windows are.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sentinel.kernels import (
    SEED,
    Array,
    Record,
    Table,
    acquire,
    grown,
    helper,
    kernel,
    mix,
    new_table,
    release,
)
from sentinel_kdd.columns import WINDOWS

SPAN, LAST, COUNT_CAP = 2_000_000, 255, 511
RING = 1 << 17
"""The most starts in the two-second window. Beyond it the rates cover the latest ones."""
RECENT, LATEST = 0, 1
SYN_ERRORS, REJ_ERRORS = ("S0", "S2", "S3", "SH"), ("REJ", "RSTO", "RSTR", "RSTOS0")

FEATURES = np.dtype([(c.name, "f4" if c.unit == "share" else "i4") for c in WINDOWS])
START = np.dtype([("time", "i8"), *((n, "i4") for n in ("host", "service", "both", "port", "syn", "rej"))])
COUNTERS = [(name, "i4", (2,)) for name in ("count", "syn", "rej", "distinct")]
POSITION = np.dtype([("next", "i8"), ("oldest", "i8", (2,))])


class _State(NamedTuple):
    position: Array
    ring: Array
    table: Table


class Windows:
    def __init__(self) -> None:
        self._state = _State(np.zeros(1, POSITION), np.zeros(RING, START), new_table(4 * RING, COUNTERS))
        self._by_slot = np.zeros(0, FEATURES)

    def extract(self, records: Array, flag: "pd.Categorical[str]") -> Array:
        """Every row of a connection has the values of its start."""
        out = np.empty(len(records), FEATURES)
        self._by_slot = grown(self._by_slot, records["slot"].max(initial=0) + 1)
        syn, rej = (
            np.append(flag.categories.isin(errors), False)[flag.codes] for errors in (SYN_ERRORS, REJ_ERRORS)
        )
        _slide(self._state, SEED, records, syn, rej, self._by_slot, out)
        return out


@kernel
def _slide(state: _State, seed: int, rows: Array, syn: Array, rej: Array, by_slot: Array, out: Array) -> None:
    position = state.position[0]
    for i in range(len(rows)):
        row = rows[i]
        if row.event == 0:
            while position.next - position.oldest[RECENT] >= RING or (
                position.oldest[RECENT] < position.next
                and row.start_clock - state.ring[position.oldest[RECENT] % RING].time > SPAN
            ):
                _leave(state, RECENT)
            if position.next - position.oldest[LATEST] == LAST:
                _leave(state, LATEST)
            start = state.ring[position.next % RING]
            position.next += 1
            start.time, start.syn, start.rej = row.start_clock, syn[i], rej[i]
            _enter(state.table, seed, row, start)
            _describe(state.table.entries, start, by_slot[row.slot])
        out[i] = by_slot[row.slot]


@helper
def _enter(table: Table, seed: int, row: Record, start: Record) -> None:
    host = mix(mix(seed, row.dst_hi), row.dst_lo)
    service = row.protocol << 16 | (row.dst_port if row.protocol in (6, 17) else row.src_port)
    start.host, start.service = acquire(table, host), acquire(table, mix(~seed, service))
    start.both, start.port = acquire(table, mix(host, service)), acquire(table, mix(~host, row.src_port))
    for window in range(2):
        _tally(table.entries, start, window, 1)


@helper
def _leave(state: _State, window: int) -> None:
    oldest = state.position[0].oldest
    start = state.ring[oldest[window] % RING]
    _tally(state.table.entries, start, window, -1)
    oldest[window] += 1
    if oldest[window] <= oldest[1 - window]:  # it has left both
        for number in (start.host, start.service, start.both, start.port):
            release(state.table, number)


@helper
def _tally(entries: Array, start: Record, window: int, step: int) -> None:
    entries[start.port].count[window] += step
    entries[start.both].count[window] += step
    first_or_last = entries[start.both].count[window] == (step > 0)
    for entry in (entries[start.host], entries[start.service]):
        entry.count[window] += step
        entry.syn[window] += step * start.syn
        entry.rej[window] += step * start.rej
        entry.distinct[window] += step * first_or_last


@helper
def _rate(part: int, entry: Record, window: int) -> float:
    """To two decimals, as in KDD's files."""
    return float(np.floor(100 * part / entry.count[window] + 0.5) / 100)


@helper
def _variety(entry: Record, window: int) -> float:
    return _rate(entry.distinct[window], entry, window) if entry.distinct[window] > 1 else 0.0


@helper
def _describe(entries: Array, start: Record, out: Record) -> None:
    host, service, both = entries[start.host], entries[start.service], entries[start.both]
    out.count, out.srv_count = min(host.count[RECENT], COUNT_CAP), min(service.count[RECENT], COUNT_CAP)
    out.serror_rate = _rate(host.syn[RECENT], host, RECENT)
    out.srv_serror_rate = _rate(service.syn[RECENT], service, RECENT)
    out.rerror_rate = _rate(host.rej[RECENT], host, RECENT)
    out.srv_rerror_rate = _rate(service.rej[RECENT], service, RECENT)
    out.same_srv_rate = _rate(both.count[RECENT], host, RECENT)
    out.diff_srv_rate, out.srv_diff_host_rate = _variety(host, RECENT), _variety(service, RECENT)
    out.dst_host_count, out.dst_host_srv_count = host.count[LATEST], service.count[LATEST]
    out.dst_host_same_srv_rate = _rate(both.count[LATEST], host, LATEST)
    out.dst_host_diff_srv_rate = _variety(host, LATEST)
    out.dst_host_same_src_port_rate = _rate(entries[start.port].count[LATEST], host, LATEST)
    out.dst_host_srv_diff_host_rate = _variety(service, LATEST)
    out.dst_host_serror_rate = _rate(host.syn[LATEST], host, LATEST)
    out.dst_host_srv_serror_rate = _rate(service.syn[LATEST], service, LATEST)
    out.dst_host_rerror_rate = _rate(host.rej[LATEST], host, LATEST)
    out.dst_host_srv_rerror_rate = _rate(service.rej[LATEST], service, LATEST)
