"""Scores the inputs, and gathers what is found."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sentinel.capture.magic import is_pipe
from sentinel.core.errors import SentinelError
from sentinel.core.files import atomic_output
from sentinel.core.findings import Verdict
from sentinel.detection.incidents import Witness
from sentinel.engine.chain import Chain, Stage
from sentinel.engine.counting import Counting
from sentinel.engine.judging import Examining, Gathering, Judge
from sentinel.engine.logs import wants_log_columns
from sentinel.features.extraction import connection_extractors
from sentinel.host.contracts import Notifier
from sentinel.host.host import Host
from sentinel.model.model import Model
from sentinel.model.starter import MODEL
from sentinel.response.dispatch import Notifications
from sentinel.runs.alerts import alert_writer
from sentinel.runs.analysis.outputs import NodeJudging, Recording, Showing
from sentinel.runs.analysis.result import Analysis, Collector, Sink
from sentinel.runs.analysis.starts import from_tables, from_traffic
from sentinel.sources.protection import protect_inputs
from sentinel.sources.recognition import recognise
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
    analysis.predicted, counts = counting.predicted, analysis.counts
    with _notifying(host, eve, notify) as notifications:
        collector = Collector(analysis, notifications)
        if cluster:
            from sentinel.runs.cluster.spread import evidence_from

            batches = evidence_from(cluster, paths, host, counts, parts, chosen, counting)
            chain = Chain(Gathering(host, Examining(host, chosen, counts), collector, counts))
        else:
            if found.tables:
                start = from_tables(found.tables, host, chosen, options, by_default=not (model or labels))
            else:
                start = from_traffic(found, host, chosen, counts, every_column=bool(records))
            after: list[Stage] = [counting, NodeJudging(host, chosen, analysis, collector)]
            if watcher:
                after.append(Showing(watcher))
            if records:
                after.append(Recording(records, connection_extractors(host), not alike(found.tables)))
            batches = start.batches
            chain = Judge(host, start.model, collector, counts, witness, before=start.stages, after=after)
        for _ in chain.run(batches):
            analysis.novel = counting.novel
            if progress:
                progress(analysis)
    analysis.incidents.sort(
        key=lambda item: (-item.rank, item.verdict is not Verdict.MALICIOUS, item.first_seen)
    )
    return analysis


@contextmanager
def _notifying(host: Host, eve: Path | None, notify: bool) -> Iterator[Notifications]:
    notifiers = {name: host.create(Notifier, name) for name in host.classes(Notifier) if notify}
    writer = alert_writer(host) if eve else None
    with ExitStack() as stack:
        if eve and writer:
            notifiers[writer] = host.create(Notifier, writer, path=stack.enter_context(atomic_output(eve)))
        with Notifications(notifiers.values(), lossless=True) as notifications:
            yield notifications
        if writer and notifications.missed.get(writer):
            raise SentinelError(f"Not every alert could be written, so {eve} was left as it was.")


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
