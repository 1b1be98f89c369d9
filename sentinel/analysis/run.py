"""Scores the inputs, and gathers what is found."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from sentinel.analysis.result import Analysis, Collector, Scores, count_scores
from sentinel.capture.magic import files_in, is_capture, is_pipe
from sentinel.capture.sources import read_captures
from sentinel.connections.layout import SECOND
from sentinel.contracts import Detector, Notifier
from sentinel.errors import SentinelError
from sentinel.export import end_rows
from sentinel.extraction import SCORES, connection_extractors, needed_extractors
from sentinel.files import atomic_output
from sentinel.findings import Verdict
from sentinel.host import Host
from sentinel.learning.model import Model
from sentinel.pipeline import Judge, featurize
from sentinel.response.dispatch import Notifications
from sentinel.response.evidence import Examiner
from sentinel.response.incidents import Incidents, Witness
from sentinel.starter import MODEL
from sentinel.tables.options import DEFAULTS, TableOptions

log = logging.getLogger(__name__)

Sink = Callable[[pd.DataFrame], None]


def analyze(
    inputs: Path | str | Sequence[Path | str],
    *,
    model: Model | Path | str | None = None,
    labels: Path | str | None = None,
    host: Host | None = None,
    options: TableOptions = DEFAULTS,
    eve: Path | None = None,
    records: Sink | None = None,
    watcher: Sink | None = None,
    witness: Witness | None = None,
    notify: bool = True,
    cluster: str | None = None,
    parts: Path | None = None,
    progress: Callable[[Analysis], None] | None = None,
) -> Analysis:
    """Judge captures or tables with `model`, with one self-trained on `labels`, or with the starter model.

    `records` is given every row with its scores, in batches. `watcher` is given every scored snapshot
    of a capture or flow of a table, with the tracker's columns, and `witness` each incident's connections.
    `eve` is replaced by the alerts once all went well. Without `notify`, no other action is told.
    `cluster` is a Dask scheduler's address, or "local"; the rows then go to the folder `parts`.
    """
    paths = [Path(inputs)] if isinstance(inputs, Path | str) else list(map(Path, inputs))
    host = host or Host()
    captures = {is_capture(path) for path in paths}
    if len(captures) != 1:
        raise SentinelError("Give captures or tables to analyze, and not both at once.")
    if cluster and (captures == {False} or records or watcher or witness):
        raise SentinelError("A cluster analyzes captures only, and makes no report.")
    if captures == {False}:
        paths = [file for path in paths for file in (files_in(path) if path.is_dir() else [path])]
        if not paths:
            raise SentinelError("The folder is empty: there is nothing to analyze.")
    if captures == {False} and not (model or labels):
        _need_starter_columns(paths[0], options)
    chosen = _choose_model(paths, model, labels, host, options)
    chosen.check(host)
    analysis = Analysis(verdicts=dict(chosen.verdicts))
    with ExitStack() as stack:
        notifiers = {name: host.create(Notifier, name) for name in host.classes(Notifier) if notify}
        if eve:
            notifiers["eve"] = host.create(Notifier, "eve", path=stack.enter_context(atomic_output(eve)))
        with Notifications(notifiers.values(), lossless=True) as notifications:
            run = _Run(host, chosen, analysis, Collector(analysis, notifications), records, watcher)
            if cluster:
                steps = run.on_cluster(paths, cluster, parts)
            else:
                steps = run.captures(paths, witness) if captures == {True} else run.tables(paths, options)
            for predicted, novel in steps:
                analysis.predicted.update(+predicted)
                analysis.novel += novel
                if progress:
                    progress(analysis)
        if eve and notifications.missed.get("eve"):
            raise SentinelError(f"Not every alert could be written, so {eve} was left as it was.")
    analysis.incidents.sort(key=lambda item: (item.verdict is not Verdict.MALICIOUS, item.first_seen))
    return analysis


def _need_starter_columns(path: Path, options: TableOptions) -> None:
    from sentinel.tables.names import find
    from sentinel.tables.read import read_table

    columns = read_table(path, options).columns
    if not all(find(columns, name) for name in Model.load(MODEL).features):
        raise SentinelError(
            f"The starter model judges captures and sentinel's own rows, and {path} is neither. "
            "Make a model with `sentinel train`, and give it with --model."
        )


def _choose_model(
    paths: list[Path],
    model: Model | Path | str | None,
    labels: Path | str | None,
    host: Host,
    options: TableOptions,
) -> Model:
    if not labels:
        return model if isinstance(model, Model) else Model.load(model or MODEL, host)
    if model:
        raise SentinelError("Give a model or labels, not both: with labels, a new model is trained.")
    if any(map(is_pipe, paths)):
        raise SentinelError(
            "Training on labels reads the input twice, which a pipe cannot do. Save it first."
        )
    from sentinel.learning.training import train

    return train(paths, host=host, labels=Path(labels), options=options, baseline=False)


class _Run:
    """Each way to run yields, as it goes, the scores of the rows that it has finished."""

    def __init__(
        self,
        host: Host,
        model: Model,
        analysis: Analysis,
        collector: Collector,
        records: Sink | None,
        watcher: Sink | None,
    ) -> None:
        self._host, self._model, self._analysis = host, model, analysis
        self._collector, self._records, self._watcher = collector, records, watcher

    def captures(self, paths: list[Path], witness: Witness | None) -> Iterator[Scores]:
        host, model, counts = self._host, self._model, self._analysis.counts
        kinds = connection_extractors(host) if self._records else needed_extractors(host, model.features)
        judge = Judge(host, model, self._collector, counts, witness)
        ids = bool(host.classes(Detector))
        source = read_captures(paths)
        for batch in featurize(
            source, host, counts, essential=model.features, kinds=kinds, ids=ids, tshark=True
        ):
            rows = judge.judge(batch)
            if self._watcher:
                self._watcher(rows)
            if self._records:
                self._records(end_rows(rows, kinds, *SCORES))
            yield count_scores(rows)
        judge.finish()

    def on_cluster(self, paths: list[Path], address: str, folder: Path | None) -> Iterator[Scores]:
        from sentinel.cluster.run import spread

        counts, now = self._analysis.counts, 0.0
        incidents = Incidents(self._host, self._collector, counts, self._model.explain)
        for now, done in spread(address, paths, self._host, counts, folder, self._model):
            incidents.add(done.evidence, round(now * SECOND))
            yield from done.scores
        incidents.finish(now)

    def tables(self, paths: list[Path], options: TableOptions) -> Iterator[Scores]:
        from sentinel.tables.read import read_table
        from sentinel.tables.sources import with_extracted
        from sentinel.telemetry import is_telemetry

        tables, kinds = zip(
            *(with_extracted(read_table(path, options), self._host) for path in paths), strict=True
        )
        # Scored one by one, since each may spell its columns in its own way.
        scored = [table.assign(**self._model.predict(table)) for table in tables]
        rows = pd.concat(scored, ignore_index=True)
        if self._records:
            self._records(rows)
        if all(map(is_telemetry, kinds)):
            from sentinel.telemetry.rehearsal import judge_telemetry

            self._analysis.timeline = judge_telemetry(
                scored, self._model, self._host, tell=self._collector.respond
            )
        else:
            self._flow_incidents(rows)
        yield count_scores(rows)

    def _flow_incidents(self, table: pd.DataFrame) -> None:
        from sentinel.analysis.flows import as_connections

        try:
            rows = as_connections(table)
        except SentinelError as error:
            log.warning("The rows are scored, but make no incidents: %s", error)
            return
        if rows is None:
            log.info(
                "Without source, destination and time columns, the rows are scored but make no incidents."
            )
            return
        rows = rows.assign(**{name: table[name].array.take(rows["slot"]) for name in SCORES})
        if self._watcher:
            self._watcher(rows.assign(event="end"))
        counts, model = self._analysis.counts, self._model
        incidents = Incidents(
            self._host,
            self._collector,
            counts,
            lambda some, label: model.explain(table.take(some["slot"].tolist()), label),
        )
        incidents.add(
            Examiner(self._host, counts, []).evidence(rows, model), int(rows["clock"].iloc[-1]) + SECOND
        )
        incidents.finish(float(rows["time"].iloc[-1]))
