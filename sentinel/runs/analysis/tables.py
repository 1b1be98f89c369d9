"""Judging tables: any rows get scores, flows make incidents, and telemetry a timeline of nodes."""

import logging
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from sentinel.connections.layout import SECOND, SNAPSHOT
from sentinel.core.errors import SentinelError
from sentinel.core.rows import CONNECTION
from sentinel.detection.evidence import Examiner
from sentinel.detection.incidents import Incidents
from sentinel.features.extraction import SCORES
from sentinel.features.tables import with_extracted
from sentinel.runs.analysis.flows import as_connections
from sentinel.runs.analysis.result import Run, Scores, count_scores
from sentinel.runs.telemetry import is_telemetry
from sentinel.tables.names import find
from sentinel.tables.options import TableOptions
from sentinel.tables.read import read_table

log = logging.getLogger(__name__)

_OWN = {*(SNAPSHOT.names or ()), *SCORES} - CONNECTION.may_lack
"""Columns that no feature of the same name may replace."""


def judge_tables(run: Run, paths: list[Path], options: TableOptions, by_default: bool) -> Iterator[Scores]:
    """`by_default` says that the model is the starter, which the user did not choose."""
    tables, scored, telemetry = [], [], True
    for path in paths:  # one by one, since each may spell its columns in its own way
        table, extractor = with_extracted(read_table(path, options), run.host)
        if by_default and not all(find(table.columns, name) for name in run.model.features):
            raise SentinelError(
                f"The starter model judges captures and sentinel's own rows, and {path} is neither. "
                "Make a model with `sentinel train`, and give it with --model."
            )
        tables.append(table)
        scored.append(table.assign(**run.model.predict(table)))
        telemetry &= is_telemetry(extractor)
    rows = pd.concat(tables, ignore_index=True)
    scores = pd.concat([table[list(SCORES)] for table in scored], ignore_index=True)
    if run.records:
        run.records(_making_room(rows).assign(**scores))
    if telemetry:
        from sentinel.runs.telemetry.closed_loop import judge_telemetry

        run.analysis.timeline = judge_telemetry(scored, run.model, run.host, tell=run.collector.respond)
    else:
        _flow_incidents(run, rows, scores)
    yield count_scores(scores)


def _making_room(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with another name for each column that a score would replace."""
    for name in filter(rows.__contains__, SCORES):
        free = name
        while free in rows:
            free = f"input_{free}"
        log.info('The records have the input\'s own column "%s" as "%s".', name, free)
        rows = rows.rename(columns={name: free})
    return rows


def _flow_incidents(run: Run, table: pd.DataFrame, scores: pd.DataFrame) -> None:
    try:
        rows = as_connections(table)
    except SentinelError as error:
        log.warning("The rows are scored, but make no incidents: %s", error)
        return
    if rows is None:
        log.info("Without source, destination and time columns, the rows are scored but make no incidents.")
        return
    rows = rows.assign(**{name: scores[name].array.take(rows["slot"]) for name in SCORES})
    if run.watcher:
        run.watcher(rows.assign(event="end"))
    host, model, counts = run.host, run.model, run.analysis.counts
    located = zip(model.features, model.one_hot.locate(table.columns), strict=True)
    place = rows["slot"].to_numpy()
    rows = rows.assign(**{name: table[at].array.take(place) for name, at in located if name not in _OWN})
    incidents = Incidents(host, run.collector, counts, model.explain_groups)
    incidents.add(Examiner(host, counts, []).evidence(rows, model), int(rows["clock"].iloc[-1]) + SECOND)
    incidents.finish(float(rows["time"].iloc[-1]))
