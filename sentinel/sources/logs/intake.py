"""A source's tables in, batches of connection rows out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sentinel.connections.layout import SECOND
from sentinel.connections.payload import Payload
from sentinel.core.errors import PluginError, SentinelError
from sentinel.core.rows import CONNECTION, PAYLOAD, Batch
from sentinel.host.source import REQUIRED_COLUMNS, Reading, Source
from sentinel.kernels import SEED
from sentinel.sources.logs.joining import joined
from sentinel.sources.logs.records import as_records
from sentinel.sources.logs.rows import connection_rows
from sentinel.sources.ordering import Sorter, SteadyClock
from sentinel.sources.recognition import Logs

BATCH_RECORDS = 1 << 15
LACKING = frozenset({PAYLOAD})


class Intake:
    """Logs are written as connections end, so their records are held and sorted by their starts."""

    def __init__(self, counts: Counter[str], keep: Sequence[str] = (), seed: int = SEED) -> None:
        self.sorter, self.clock, self.reading = Sorter("ts", joined), SteadyClock(), Reading(keep)
        self.seed, self._counts = seed, counts
        counts.update(records=0, connections=0)

    def add(self, table: Any) -> None:
        self.sorter.add(as_records(table, self.reading.skipped))
        self._counts["records"] += len(table)

    def batches(self, records: pd.DataFrame | None) -> Iterator[Batch]:
        """The rows of records that the sorter has let go."""
        for cause, count in self.reading.skipped.items():
            self._counts[f"left out: {cause}"] = count
        if records is None or records.empty:
            return
        clocks = self.clock.place(np.round(records["ts"].to_numpy() * SECOND).astype(np.int64))
        order = np.argsort(clocks, kind="stable")
        for start in range(0, len(order), BATCH_RECORDS):
            at = order[start : start + BATCH_RECORDS]
            first = self._counts["connections"] + 1
            self._counts["connections"] += len(at)
            yield self._batch(records.take(at), clocks[at], first, int(clocks[at[-1]]))

    def empty(self) -> Batch:
        """A batch without rows, which has the columns and tells the time."""
        nothing = pa.table({name: pa.array([], pa.string()) for name in REQUIRED_COLUMNS})
        return self._batch(as_records(nothing, Counter()), np.zeros(0, np.int64), 0, self.clock.now)

    def _batch(self, records: pd.DataFrame, clocks: Any, first: int, now: int) -> Batch:
        rows = connection_rows(records, clocks, first, self.seed)
        payload = Payload(len(rows), available=False)
        return Batch(CONNECTION, rows, self.clock.newest / SECOND, now, payload, LACKING)


def read_logs(logs: Logs, counts: Counter[str], keep: Sequence[str] = ()) -> Iterator[Batch]:
    intake = Intake(counts, keep)
    with blamed_on(logs.source):
        for table in logs.source.read(logs.files, intake.reading):
            intake.add(table)
            yield from intake.batches(intake.sorter.overflow())
    yield from intake.batches(intake.sorter.release())
    if not counts["connections"]:
        yield intake.empty()


@contextmanager
def blamed_on(source: Source) -> Iterator[None]:
    try:
        yield
    except PluginError as error:
        raise PluginError(f'The source "{source.name}" failed: {error}.') from error
    except SentinelError:
        raise
    except Exception as error:
        raise PluginError(f'The source "{source.name}" failed: {error!r}.') from error
