"""Judging captures, here or on a cluster. Each way yields the scores of the rows that it has finished."""

from collections.abc import Iterator
from pathlib import Path

from sentinel.capture.sources import read_captures
from sentinel.connections.layout import SECOND
from sentinel.detection.incidents import Incidents, Witness
from sentinel.engine.pipeline import Judge, featurize
from sentinel.features.export import end_rows
from sentinel.features.extraction import SCORES, connection_extractors, detectors_need, needed_extractors
from sentinel.runs.analysis.result import Run, Scores, count_scores


def judge_captures(run: Run, paths: list[Path], witness: Witness | None) -> Iterator[Scores]:
    host, model, counts = run.host, run.model, run.analysis.counts
    kinds = connection_extractors(host) if run.records else needed_extractors(host, model.features)
    judge = Judge(host, model, run.collector, counts, witness)
    ids = detectors_need(host, "community_id")
    source = read_captures(paths)
    for batch in featurize(source, host, counts, essential=model.features, kinds=kinds, ids=ids, tshark=True):
        rows = judge.judge(batch)
        if run.watcher:
            run.watcher(rows)
        if run.records:
            run.records(end_rows(rows, kinds, *SCORES))
        yield count_scores(rows)
    judge.finish()


def judge_on_cluster(run: Run, paths: list[Path], address: str, folder: Path | None) -> Iterator[Scores]:
    from sentinel.runs.cluster.spread import spread

    counts, now = run.analysis.counts, 0.0
    incidents = Incidents(run.host, run.collector, counts, run.model.explain_groups)
    for now, done in spread(address, paths, run.host, counts, folder, run.model):
        incidents.add(done.evidence, round(now * SECOND))
        yield from done.scores
    incidents.finish(now)
