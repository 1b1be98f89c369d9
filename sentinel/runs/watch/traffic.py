"""Watching connections: from network interfaces, or from a source plugin's live records."""

import gc
import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from sentinel.capture.live import open_interfaces
from sentinel.core.nodes import ADDRESS
from sentinel.core.rows import Batch
from sentinel.engine.featurizing import Featurizing
from sentinel.engine.judging import Judge
from sentinel.engine.logs import tell_of_unseen
from sentinel.features.extraction import connection_extractors, detectors_need, needed_extractors
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.host.source import Source
from sentinel.model.model import Model
from sentinel.model.starter import MODEL
from sentinel.runs.watch.activity import DROPPED
from sentinel.runs.watch.checkpoint import Checkpoint
from sentinel.runs.watch.models import Models
from sentinel.runs.watch.records import Records
from sentinel.runs.watch.relay import Relay
from sentinel.runs.watch.retraining import RETRAINED, retraining
from sentinel.runs.watch.session import Options, Session, session
from sentinel.runs.watch.warm_up import WarmUp
from sentinel.sources.logs.following import Follower
from sentinel.sources.packets import read_packets

log = logging.getLogger(__name__)


@dataclass
class _Watcher:
    live: Session
    models: Models
    kinds: list[type[Extractor]]
    judge: Judge
    records: Records | None
    checkpoint: Checkpoint

    def take(self, batch: Batch) -> None:
        self.judge.examining.model = self.models.current
        self.judge.take(batch)
        if self.records:
            self.records.add(batch.rows)


def watch_interfaces(names: Sequence[str], host: Host, options: Options) -> None:
    """Run until SIGINT or SIGTERM."""
    with (
        open_interfaces(names, host.settings) as source,
        _watching(", ".join(names), host, options) as watcher,
    ):
        live = watcher.live
        live.counts.update({"packets": 0, DROPPED: 0, "connections": 0})
        source.start()
        log.info("Watching %s.", live.heading)
        frames = source.batches(live.stop)
        for batch in read_packets(frames, host, live.counts, watcher.kinds, seed=watcher.checkpoint.seed):
            watcher.take(batch)
            if source.dropped and not live.counts[DROPPED]:
                log.warning("Packets are being dropped. Raise watch.buffer, or narrow capture.filter.")
            live.counts[DROPPED] = source.dropped
        watcher.checkpoint.write(watcher.judge.save())


def watch_logs(source: Source, target: str, host: Host, options: Options) -> None:
    """Run until SIGINT or SIGTERM."""
    with _watching(target, host, options) as watcher:
        live, checkpoint = watcher.live, watcher.checkpoint
        tell_of_unseen(host, watcher.models.current, source.name)
        if options.block and not options.unverified:
            log.warning("Logs prove no handshake, so they block only with --block-unverified.")
        follower = Follower(source, target, live.counts, host.settings.watch.log_delay, checkpoint.seed)
        if follower.name in checkpoint.state:
            follower.restore(checkpoint.state[follower.name])
            log.info("Going on where the last run on %s stopped.", target)
        else:
            log.info("No earlier run on %s is known, so only new records are read.", target)
        batches = follower.batches(
            live.stop,
            ready=lambda: log.info("Watching %s.", live.heading),
            settled=lambda: checkpoint.write({follower.name: follower.save()}),
        )
        for batch in batches:
            watcher.take(batch)
        checkpoint.write({follower.name: follower.save(), **watcher.judge.save()})


@contextmanager
def _watching(title: str, host: Host, options: Options) -> Iterator[_Watcher]:
    kinds = _extractors(host, options)
    retrained = [options.records / RETRAINED] if options.records and options.retrain else []
    models = Models([options.model, *retrained], host, WarmUp(host, kinds))
    with ExitStack() as stack:
        live = stack.enter_context(session(title, ADDRESS, host, options, models))
        records = Records(options.records, host, live.counts) if options.records else None
        if records:
            stack.enter_context(records.written())
        if options.retrain:
            stack.enter_context(retraining(options, models))
        features = Featurizing(host, kinds, models.current.features, ids=detectors_need(host, "community_id"))
        judge = Judge(
            host, models.current, stack.enter_context(Relay(live.responder)), live.counts, before=[features]
        )
        checkpoint = Checkpoint(title, host)
        judge.restore(checkpoint.state)
        stack.callback(judge.finish)
        stack.callback(live.stop.set)
        gc.freeze()  # or each full collection would walk through all that the libraries hold
        yield _Watcher(live, models, kinds, judge, records, checkpoint)


def _extractors(host: Host, options: Options) -> list[type[Extractor]]:
    """A user's model may be replaced by one that needs any of them, and records keep every column."""
    if options.model == MODEL and not options.records:
        return needed_extractors(host, Model.load(MODEL).features)
    return connection_extractors(host)
