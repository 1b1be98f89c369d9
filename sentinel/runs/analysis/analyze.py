"""Scores the inputs, and gathers what is found."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from sentinel.capture.magic import is_pipe
from sentinel.connections.rows import TRACKED
from sentinel.core.errors import SentinelError
from sentinel.core.files import atomic_output
from sentinel.core.findings import Verdict
from sentinel.core.rows import Batch
from sentinel.detection.incidents import Witness
from sentinel.engine.chain import Chain, Stage
from sentinel.engine.counting import Counting
from sentinel.engine.featurizing import Featurizing
from sentinel.engine.judging import Examining, Gathering, Judge
from sentinel.engine.logs import tell_of_unseen, wants_log_columns
from sentinel.engine.tables import OWN, TableFeaturizing
from sentinel.features.extraction import connection_extractors, detectors_need, needed_extractors
from sentinel.host.contracts import Notifier
from sentinel.host.host import Host
from sentinel.model.model import Model
from sentinel.model.starter import MODEL
from sentinel.response.dispatch import Notifications
from sentinel.runs.alerts import alert_writer
from sentinel.runs.analysis.outputs import NodeJudging, Recording, Showing
from sentinel.runs.analysis.result import Analysis, Collector, Sink
from sentinel.sources.protection import protect_inputs
from sentinel.sources.reading import read_traffic
from sentinel.sources.recognition import Recognised, recognise
from sentinel.sources.tables import read_tables
from sentinel.tables.names import find, key
from sentinel.tables.options import DEFAULTS, TableOptions
from sentinel.tables.read import alike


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
    """Judge captures, logs or tables with `model`, one self-trained on `labels`, or the starter model.

    `records` is given every row with its scores, in batches. `watcher` is given every scored snapshot
    of a capture or flow of a table, with the tracker's columns, and `witness` each incident's connections.
    `eve` is replaced by the alerts once all went well. Without `notify`, no other action is told.
    `cluster` is a Dask scheduler's address, or "local"; the rows then go to the folder `parts`.
    """
    paths = [Path(inputs)] if isinstance(inputs, Path | str) else list(map(Path, inputs))
    host = host or Host()
    writer = alert_writer(host, needed=bool(eve))
    alerts = eve or (getattr(host.settings, writer).get("path") if writer and notify else None)
    read = [*paths, *(Path(given) for given in (model, labels) if isinstance(given, Path | str))]
    protect_inputs([Path(alerts) if isinstance(alerts, Path | str) else None, parts], read)
    chosen = _choose_model(paths, model, labels, host, options)
    chosen.check(host)
    found = recognise(paths, host, options.source, or_unreadable=bool(cluster))
    if found.logs and wants_log_columns(host, options, features=chosen.features):
        found = found.as_tables()
    found.require_one_kind()
    if cluster and (not found.captures or records or watcher or witness):
        raise SentinelError("A cluster analyzes captures only, and makes no report.")
    analysis, counting = Analysis(verdicts=dict(chosen.verdicts)), Counting()
    analysis.predicted = counting.predicted
    with ExitStack() as stack:
        notifiers = {name: host.create(Notifier, name) for name in host.classes(Notifier) if notify}
        if eve and writer:
            notifiers[writer] = host.create(Notifier, writer, path=stack.enter_context(atomic_output(eve)))
        with Notifications(notifiers.values(), lossless=True) as notifications:
            collector = Collector(analysis, notifications)
            if cluster:
                from sentinel.runs.cluster.spread import evidence_from

                reading = _Reading(
                    evidence_from(cluster, paths, host, analysis.counts, parts, chosen, counting)
                )
                chain = Chain(
                    Gathering(host, Examining(host, chosen, analysis.counts), collector, analysis.counts)
                )
            else:
                if found.tables:
                    reading = _tables(found.tables, host, chosen, options, by_default=not (model or labels))
                else:
                    reading = _traffic(found, host, chosen, analysis.counts, every_column=bool(records))
                chosen, after = reading.model or chosen, [counting, *([Showing(watcher)] if watcher else [])]
                if records:
                    after.append(Recording(records, connection_extractors(host), not alike(found.tables)))
                after.append(NodeJudging(host, chosen, analysis, collector))
                chain = Judge(
                    host, chosen, collector, analysis.counts, witness, before=reading.stages, after=after
                )
            for _ in chain.run(reading.batches):
                analysis.novel = counting.novel
                if progress:
                    progress(analysis)
        if eve and notifications.missed.get(writer or ""):
            raise SentinelError(f"Not every alert could be written, so {eve} was left as it was.")
    analysis.incidents.sort(
        key=lambda item: (-item.rank, item.verdict is not Verdict.MALICIOUS, item.first_seen)
    )
    return analysis


class _Reading(NamedTuple):
    batches: Iterator[Batch]
    stages: Sequence[Stage] = ()
    """Those that come before scoring."""
    model: Model | None = None
    """The model as it must read these rows."""


def _traffic(
    found: Recognised, host: Host, model: Model, counts: Counter[str], every_column: bool
) -> _Reading:
    kinds = None if every_column else needed_extractors(host, model.features)
    stage = Featurizing(host, kinds, model.features, ids=detectors_need(host, "community_id"))
    if found.logs:
        tell_of_unseen(host, model, found.logs.source.name)
    return _Reading(read_traffic(found, host, counts, stage.kinds), [stage])


def _tables(paths: list[Path], host: Host, model: Model, options: TableOptions, by_default: bool) -> _Reading:
    """`by_default` says that the model is the starter, which the user did not choose."""
    clashing = [name for name in model.features if key(name) in map(key, TRACKED)]
    stages = [TableFeaturizing(host, clashing), _ColumnCheck(model, by_default)]
    return _Reading(
        read_tables(paths, options), stages, model.renamed({name: OWN + name for name in clashing})
    )


class _ColumnCheck(Stage):
    """Names the features that a table lacks, as the model spells them."""

    name = "columns"

    def __init__(self, model: Model, by_default: bool) -> None:
        self._model, self._by_default = model, by_default

    def take(self, batch: Batch) -> None:
        columns = (batch.rows if batch.table is None else batch.table).columns
        if self._by_default and not all(find(columns, name) for name in self._model.features):
            raise SentinelError(
                f"The starter model judges captures, logs and sentinel's own rows, and {batch.origin} is "
                "none of these. Make a model with `sentinel train`, and give it with --model."
            )
        self._model.one_hot.locate(columns)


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
    from sentinel.training.training import train

    return train(paths, host=host, labels=Path(labels), options=options, baseline=False)
