"""Traffic inside a VPC is logged by the interface that sends it and by the one that gets it.

Their windows and counts differ, so records cannot be compared. Instead one interface speaks for each
direction of a flow, for as long as it logs it, and the others' records of that time are left out.
"""

import logging
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentinel import Reading
from sentinel_flows.columns import Array

log = logging.getLogger(__name__)

OBSERVER = " observer"
"""The column that says where a record was made. The space keeps it apart from a log's own."""
BATCH = 1 << 16
SLACK = 60
"""Seconds by which AWS's times may be late."""
DELIVERY = 1800
"""Seconds by which the two records' files may be apart."""
MAX_SPANS = 1_000_000
FLOW = ("src_ip", "dst_ip", "protocol", "src_port", "dst_port")


def without_duplicates(tables: Iterable[pa.Table], reading: Reading) -> Iterator[pa.Table]:
    spans = Spans()
    for table in _gathered(tables):
        kept = spans.admit(table)
        if repeated := int((~kept).sum()):
            reading.skipped["also logged by another interface"] += repeated
        yield table.filter(kept).drop_columns(OBSERVER)


def _gathered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """S3 delivers many small files, and each batch costs a search of all the spans."""
    waiting, count = [], 0
    for table in tables:
        waiting.append(table)
        count += len(table)
        if count >= BATCH:
            yield pa.concat_tables(waiting, promote_options="default")
            waiting, count = [], 0
    if count:
        yield pa.concat_tables(waiting, promote_options="default")


class Spans:
    """For each recent flow: who speaks for it, from when, and until when."""

    def __init__(self) -> None:
        text, time = pa.array([], pa.string()), pa.array([], pa.float64())
        self._spans = pa.table({"flow": text, "observer": text, "start": time, "end": time})
        self._warned = False

    def admit(self, table: pa.Table) -> Array:
        """Which of these records to keep."""
        flow = pc.binary_join_element_wise(
            *(table[name].cast(pa.string()).fill_null("") for name in FLOW), " "
        )
        end = pc.add(table["ts"], table["duration"].fill_null(0))
        new = pa.table({"flow": flow, "observer": table[OBSERVER], "start": table["ts"], "end": end})
        again = pc.is_in(self._spans["flow"], flow.combine_chunks())
        both = pa.concat_tables([self._spans.filter(again), new]).combine_chunks()
        observer = _codes(both["observer"])
        start, end = np.asarray(both["start"]), np.asarray(both["end"])
        run = _runs(_codes(both["flow"]), start, end)
        speaker = np.unique(run, return_index=True)[1]  # each run's first row, so a span before a record
        own = observer == observer[speaker][run]
        first, last = start[speaker], end[speaker]
        np.minimum.at(first, run[own], start[own])
        np.maximum.at(last, run[own], end[own])
        spans = both.take(speaker).set_column(2, "start", [first]).set_column(3, "end", [last])
        self._remember(pa.concat_tables([self._spans.filter(pc.invert(again)), spans]), float(start.max()))
        unheard = (start > last[run] + SLACK) | (end < first[run] - SLACK)
        return np.asarray(own | unheard)[len(both) - len(new) :]

    def _remember(self, spans: pa.Table, now: float) -> None:
        if len(spans) > MAX_SPANS:
            end = np.asarray(spans["end"])
            order = np.argpartition(end, -MAX_SPANS)
            if end[order[:-MAX_SPANS]].max() > now - DELIVERY and not self._warned:
                self._warned = True
                log.warning(
                    "Over %s flows are active at once, so some that two interfaces logged may count twice. "
                    "Give the logs of one VPC at a time.",
                    f"{MAX_SPANS:,}",
                )
            spans = spans.take(order[-MAX_SPANS:])
        self._spans = spans.combine_chunks()


def _codes(text: pa.ChunkedArray) -> Array:
    return np.asarray(text.combine_chunks().dictionary_encode().indices, np.int64)


def _runs(flow: Array, start: Array, end: Array) -> Array:
    """Number the groups of one flow's rows that follow each other with no gap of over SLACK."""
    order = np.lexsort((start, flow))
    # Each flow gets a stretch of time to itself, so that one running maximum serves them all.
    apart = flow[order] << 33
    reached = np.maximum.accumulate(apart + end[order].astype(np.int64))
    gaps = (apart + start[order].astype(np.int64))[1:] > reached[:-1] + SLACK
    run = np.zeros(len(flow), np.int64)
    run[order[1:]] = np.cumsum(gaps)
    return run
