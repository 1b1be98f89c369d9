"""The stages that end an analysis's chain: the records, the watcher, and the timeline of telemetry."""

import logging
from pathlib import Path

import pandas as pd

from sentinel.core.rows import CONNECTION, TELEMETRY, Batch
from sentinel.engine.chain import Stage
from sentinel.features.export import end_rows
from sentinel.features.extraction import SCORES
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.model.model import Model
from sentinel.runs.analysis.result import Analysis, Collector, Sink

log = logging.getLogger(__name__)


class Recording(Stage):
    """Gives the sink each connection's last row, or a table's own rows, with their scores.

    Tables that may differ in their columns are `gathered` and given as one.
    """

    name = "records"

    def __init__(self, sink: Sink, kinds: list[type[Extractor]], gathered: bool) -> None:
        self._sink, self._kinds = sink, kinds
        self._held: list[pd.DataFrame] | None = [] if gathered else None
        self._renamed: dict[str, str] = {}

    def take(self, batch: Batch) -> None:
        if batch.table is None:
            if "predicted" in batch.rows:
                self._sink(end_rows(batch.rows, self._kinds, *SCORES))
            return
        rows = self._making_room(batch.table).assign(**batch.rows[list(SCORES)])
        if self._held is None:
            self._sink(rows)
        else:
            self._held.append(rows)

    def finish(self) -> None:
        if self._held:
            rows = pd.concat(self._held, ignore_index=True)
            self._sink(rows[[*(name for name in rows if name not in SCORES), *SCORES]])

    def _making_room(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows, with another name for each column that a score would replace."""
        for name in SCORES:
            if name in rows and name not in self._renamed:
                free = name
                while free in rows:
                    free = f"input_{free}"
                log.info('The records have the input\'s own column "%s" as "%s".', name, free)
                self._renamed[name] = free
        return rows.rename(columns=self._renamed)


class Showing(Stage):
    """Gives the sink every scored connection row."""

    name = "watcher"

    def __init__(self, sink: Sink) -> None:
        self._sink = sink

    def take(self, batch: Batch) -> None:
        if batch.kind is CONNECTION and "predicted" in batch.rows:
            self._sink(batch.rows)


class NodeJudging(Stage):
    """Telemetry is judged period by period and not by the second, so it has its own way to incidents."""

    name = "nodes"

    def __init__(self, host: Host, model: Model, analysis: Analysis, collector: Collector) -> None:
        self._host, self._model, self._analysis, self._collector = host, model, analysis, collector
        self._tables: dict[Path | None, list[pd.DataFrame]] = {}

    def take(self, batch: Batch) -> None:
        if batch.kind is TELEMETRY:
            self._tables.setdefault(batch.origin, []).append(batch.rows)

    def finish(self) -> None:
        if self._tables:
            from sentinel.runs.telemetry.closed_loop import judge_telemetry

            tables = [pd.concat(pieces, ignore_index=True) for pieces in self._tables.values()]
            self._analysis.timeline = judge_telemetry(
                tables, self._model, self._host, self._collector.respond
            )
