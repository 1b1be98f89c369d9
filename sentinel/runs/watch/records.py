"""`--records`: a folder of recent connection rows, for `label` and `train`."""

import re
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from sentinel.connections.rows import with_community_id
from sentinel.core.errors import SentinelError
from sentinel.core.failures import Failures
from sentinel.core.scratch import remove_abandoned, scratch_folder
from sentinel.features.export import stored_columns
from sentinel.features.extraction import SCORES, connection_extractors
from sentinel.host.host import Host
from sentinel.runs.watch.activity import NOT_RECORDED
from sentinel.runs.watch.timer import repeated
from sentinel.tables.write import row_writer

NAME = re.compile(r"records-\d{8}T\d{6}\.\d{6}Z\.parquet")
RETRAINING = Path(".retraining")
"""The subfolder in which `--retrain` keeps its files."""
FILE_ROWS = 100_000
BACKLOG_ROWS = 400_000
BACKLOG_BATCHES = 240
PART = "Writing the records"


def record_files(folder: Path) -> list[Path]:
    """Ours alone, the oldest first."""
    return sorted(path for path in folder.iterdir() if NAME.fullmatch(path.name))


class Records:
    """Rows are written on a thread of their own. What a slow or full disk cannot take is counted."""

    def __init__(self, folder: Path, host: Host, counts: Counter[str]) -> None:
        self._folder, self._counts, self._settings = folder, counts, host.settings.watch
        self._columns = stored_columns(connection_extractors(host), "event", *SCORES)
        self._limit = int(self._settings.records_size * (1 << 20))
        # At about 100 bytes a row, the limit holds some twenty files, so rotation takes a little at a time.
        self._file_rows = max(100, min(FILE_ROWS, self._limit // 2000))
        self._fresh: list[pd.DataFrame] = []
        self._ready: list[pd.DataFrame] = []
        self._lock = threading.Lock()
        self._due = time.monotonic() + self._settings.records_every
        try:
            folder.mkdir(mode=0o750, parents=True, exist_ok=True)
            with scratch_folder(folder):  # shows that we can write, and clears up after a killed run
                remove_abandoned(folder / RETRAINING)
        except OSError as error:
            raise SentinelError(f"Cannot keep records in {folder}: {error.strerror}.") from error

    def add(self, rows: pd.DataFrame) -> None:
        with self._lock:
            if len(self._fresh) >= BACKLOG_BATCHES or sum(map(len, self._fresh)) >= BACKLOG_ROWS:
                self._counts[NOT_RECORDED] += len(rows)
            elif len(rows):
                self._fresh.append(rows)

    @contextmanager
    def written(self) -> Iterator[None]:
        try:
            with repeated(self.flush, 1, PART):
                yield
        finally:
            self._due = 0
            with Failures(PART).caught():
                self.flush()

    def flush(self) -> None:
        with self._lock:
            fresh, self._fresh = self._fresh, []
        if fresh:
            self._ready.append(with_community_id(pd.concat(fresh, ignore_index=True))[self._columns])
        if self._ready and (sum(map(len, self._ready)) >= self._file_rows or time.monotonic() >= self._due):
            ready, self._ready = self._ready, []
            self._due = time.monotonic() + self._settings.records_every
            self._write(pd.concat(ready, ignore_index=True))

    def _write(self, rows: pd.DataFrame) -> None:
        for start in range(0, len(rows), self._file_rows):
            name = f"records-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z.parquet"
            try:
                with row_writer(self._folder / name) as write:
                    write(rows.iloc[start : start + self._file_rows])
            except (OSError, SentinelError):
                with self._lock:
                    self._counts[NOT_RECORDED] += len(rows) - start
                raise
            self._rotate()

    def _rotate(self) -> None:
        total = 0
        for age, path in enumerate(reversed(record_files(self._folder))):
            with suppress(FileNotFoundError):
                total += path.stat().st_size
                if total > self._limit and age:
                    path.unlink()
