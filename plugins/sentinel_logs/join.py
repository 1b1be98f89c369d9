"""Giving each connection what its DNS, HTTP, TLS and SSH records say."""

import heapq
import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentinel import FLOW_COLUMNS, SentinelError
from sentinel_logs.values import KEPT

CONNECTIONS = "conn"
ANSWERS = {"name": pa.string(), "refused_logins": pa.int64(), "logged_in": pa.bool_()}
ENDS = ("src_ip", "dst_ip", "protocol", "src_port", "dst_port")
SUMS = {"last": "max", "records": "sum", "refused_logins": "sum", "logged_in": "any"}
MOST_WAITING = 500_000
"""Requests that wait for their connection's record, which is written when the connection ends."""
HELD_BACK = 200_000
"""Connections that wait for requests which are read after them."""
NO_CONNECTION = "DNS, HTTP, TLS or SSH records of a connection that is not in the log"


class Records(NamedTuple):
    """All have `uid`. Connections add `FLOW_COLUMNS`; requests add `ts`, `ENDS` and any of `ANSWERS`."""

    kind: str
    table: pa.Table


class Waiting:
    """Requests whose connection has not been seen."""

    def __init__(self) -> None:
        self._tables: list[pa.Table] = []
        self._size = 0

    def add(self, requests: pa.Table) -> pa.Table | None:
        """Returns those that had to make room, one row for each uid."""
        names = [name for name in requests.column_names if name in ("uid", "ts", *ENDS) or KEPT in name]
        columns = {name: requests[name] for name in names} | {"last": requests["ts"]}
        for name, kind in ANSWERS.items():
            columns[name] = requests[name] if name in requests.column_names else pa.nulls(len(requests), kind)
        self._tables.append(pa.table(columns | {"records": pa.repeat(1, len(requests))}))
        self._size += len(requests)
        if self._size <= MOST_WAITING:
            return None
        merged = _by_uid(self._all()).sort_by("last")
        excess = max(0, len(merged) - MOST_WAITING * 3 // 4)
        self._keep(merged.slice(excess))
        return merged.slice(0, excess).sort_by("ts") if excess else None

    def rest(self) -> pa.Table | None:
        return _by_uid(self._all()) if self._size else None

    def complete(self, connections: pa.Table) -> pa.Table:
        """The connections as the host takes them. Their requests stop waiting."""
        answers = {name: pa.nulls(len(connections), kind) for name, kind in ANSWERS.items()}
        if self._size:
            requests = self._all()
            theirs = pc.is_in(requests["uid"], value_set=connections["uid"].combine_chunks())
            self._keep(requests.filter(pc.invert(theirs)))
            found = _by_uid(requests.select(["uid", "ts", *ANSWERS]).filter(theirs))
            rows = pc.index_in(connections["uid"], value_set=found["uid"].combine_chunks())
            answers = {name: found[name].take(rows) for name in ANSWERS}
        for name, column in answers.items():
            connections = connections.append_column(name, column)
        return _for_host(connections)

    def _all(self) -> pa.Table:
        table = pa.concat_tables(self._tables, promote_options="default")
        return table.combine_chunks() if table["uid"].num_chunks > 64 else table

    def _keep(self, table: pa.Table) -> None:
        self._tables, self._size = [table], len(table)


def clock(table: pa.Table) -> float:
    """About when the records were written. Long connections and stray times do not move a median."""
    return float(pc.quantile(table["ts"], q=0.5)[0].as_py()) if len(table) else -math.inf


def in_time_order(logs: Iterable[tuple[float, Iterator[Records]]]) -> Iterator[Records]:
    """Always reads on in the log that is furthest behind. Each comes with the time that it starts at."""
    heap = [(start, order, log) for order, (start, log) in enumerate(logs)]
    heapq.heapify(heap)
    while heap:
        _, order, log = heapq.heappop(heap)
        if (records := next(log, None)) is not None:
            yield records
            heapq.heappush(heap, (clock(records.table) if heap else 0, order, log))


def joined(stream: Iterable[Records], skipped: Counter[str], has_connections: bool) -> Iterator[pa.Table]:
    """The stream's connections. If it has none, and none are expected, one for each uid of its requests."""
    waiting, held, size, stood_in = Waiting(), deque[pa.Table](), 0, False

    def unclaimed(requests: pa.Table | None) -> Iterator[pa.Table]:
        nonlocal stood_in
        if requests is not None and has_connections:
            skipped[NO_CONNECTION] += pc.sum(requests["records"]).as_py()
        elif requests is not None:
            stood_in = True
            yield _for_host(requests)

    for kind, table in stream:
        if kind != CONNECTIONS:
            yield from unclaimed(waiting.add(table))
            continue
        if stood_in:
            raise SentinelError(
                "The connection records start too long after the DNS, HTTP, TLS or SSH records to be "
                "matched with them. Give each log as a file of its own, and all for the same period."
            )
        has_connections = True
        held.append(table)
        size += len(table)
        while size - len(held[0]) >= HELD_BACK:
            size -= len(held[0])
            yield waiting.complete(held.popleft())
    while held:
        yield waiting.complete(held.popleft())
    yield from unclaimed(waiting.rest())


def _by_uid(requests: pa.Table) -> pa.Table:
    """One row for each uid, in order of time. A column that is not in `SUMS` has its first known value."""
    requests = requests.sort_by("ts")
    uids = requests["uid"].combine_chunks().dictionary_encode()
    if len(uids.dictionary) == len(requests):
        return requests
    # Grouping is many times faster on numbers than on text, so row numbers stand in for the values.
    rows, names = pa.array(np.arange(len(requests))), requests.column_names
    columns = {
        name: requests[name] if name in SUMS else pc.if_else(pc.is_valid(requests[name]), rows, None)
        for name in names
    }
    groups = pa.table(columns | {"key": uids.indices}).group_by("key", use_threads=False)
    merged = groups.aggregate([(name, SUMS.get(name, "min")) for name in names]).sort_by("key")
    return pa.table(
        {
            name: merged[f"{name}_{SUMS[name]}"]
            if name in SUMS
            else requests[name].take(merged[f"{name}_min"])
            for name in names
        }
    )


def _for_host(table: pa.Table) -> pa.Table:
    columns = {name.removeprefix(KEPT): table[name] for name in table.column_names if name.startswith(KEPT)}
    return pa.table(columns | {name: table[name] for name in FLOW_COLUMNS if name in table.column_names})
