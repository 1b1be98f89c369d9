"""Scores the inputs, and gathers what is found."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from sentinel.capture.magic import is_capture, is_pipe
from sentinel.core.errors import SentinelError
from sentinel.core.files import atomic_output
from sentinel.core.findings import Verdict
from sentinel.detection.incidents import Witness
from sentinel.host.contracts import Notifier
from sentinel.host.host import Host
from sentinel.model.model import Model
from sentinel.model.starter import MODEL
from sentinel.response.dispatch import Notifications
from sentinel.runs.analysis.captures import judge_captures, judge_on_cluster
from sentinel.runs.analysis.result import Analysis, Collector, Run, Sink
from sentinel.sources.protection import protect_inputs, table_files
from sentinel.tables.options import DEFAULTS, TableOptions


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
    appended = getattr(host.settings, "eve", {}).get("path") if notify else None
    read = [*paths, *(Path(given) for given in (model, labels) if isinstance(given, Path | str))]
    alerts = eve or appended
    protect_inputs([Path(alerts) if isinstance(alerts, Path | str) else None, parts], read)
    kinds = {is_capture(path, or_unreadable=bool(cluster)) for path in paths}
    if len(kinds) != 1:
        raise SentinelError("Give captures or tables to analyze, and not both at once.")
    captured = kinds.pop()
    if cluster and (not captured or records or watcher or witness):
        raise SentinelError("A cluster analyzes captures only, and makes no report.")
    if not captured:
        paths = table_files(paths)
        if not paths:
            raise SentinelError("The folder is empty: there is nothing to analyze.")
    chosen = _choose_model(paths, model, labels, host, options)
    chosen.check(host)
    analysis = Analysis(verdicts=dict(chosen.verdicts))
    with ExitStack() as stack:
        notifiers = {name: host.create(Notifier, name) for name in host.classes(Notifier) if notify}
        if eve:
            notifiers["eve"] = host.create(Notifier, "eve", path=stack.enter_context(atomic_output(eve)))
        with Notifications(notifiers.values(), lossless=True) as notifications:
            run = Run(host, chosen, analysis, Collector(analysis, notifications), records, watcher)
            if cluster:
                steps = judge_on_cluster(run, paths, cluster, parts)
            elif captured:
                steps = judge_captures(run, paths, witness)
            else:
                from sentinel.runs.analysis.tables import judge_tables

                steps = judge_tables(run, paths, options, by_default=not (model or labels))
            for predicted, novel in steps:
                analysis.predicted.update(+predicted)
                analysis.novel += novel
                if progress:
                    progress(analysis)
        if eve and notifications.missed.get("eve"):
            raise SentinelError(f"Not every alert could be written, so {eve} was left as it was.")
    analysis.incidents.sort(
        key=lambda item: (-item.rank, item.verdict is not Verdict.MALICIOUS, item.first_seen)
    )
    return analysis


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
