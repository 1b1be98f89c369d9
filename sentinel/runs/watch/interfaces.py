"""Watching network interfaces."""

import gc
import logging
from collections.abc import Sequence
from contextlib import ExitStack

from sentinel.capture.live import open_interfaces
from sentinel.engine.pipeline import Judge, featurize
from sentinel.features.extraction import connection_extractors, detectors_need, needed_extractors
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.model.model import Model
from sentinel.model.starter import MODEL
from sentinel.runs.watch.activity import DROPPED
from sentinel.runs.watch.models import Models
from sentinel.runs.watch.records import Records
from sentinel.runs.watch.relay import Relay
from sentinel.runs.watch.retraining import RETRAINED, retraining
from sentinel.runs.watch.session import Options, session
from sentinel.runs.watch.warm_up import WarmUp

log = logging.getLogger(__name__)


def watch_interfaces(names: Sequence[str], host: Host, options: Options) -> None:
    """Run until SIGINT or SIGTERM."""
    with ExitStack() as stack:
        source = stack.enter_context(open_interfaces(names, host.settings))
        kinds = _extractors(host, options)
        retrained = [options.records / RETRAINED] if options.records and options.retrain else []
        models = Models([options.model, *retrained], host, WarmUp(host, kinds))
        live = stack.enter_context(session(", ".join(names), "address", host, options, models))
        live.counts.update({"packets": 0, DROPPED: 0, "connections": 0})
        records = options.records and Records(options.records, host, live.counts)
        if records:
            stack.enter_context(records.written())
        if options.retrain:
            stack.enter_context(retraining(options, models))
        judge = Judge(host, models.current, stack.enter_context(Relay(live.responder)), live.counts)
        stack.callback(judge.finish)
        stack.callback(live.stop.set)
        gc.freeze()  # or each full collection would walk through all that the libraries hold
        source.start()
        log.info("Watching %s.", live.heading)
        for batch in featurize(
            source.batches(live.stop),
            host,
            live.counts,
            essential=models.current.features,
            kinds=kinds,
            ids=detectors_need(host, "community_id"),
        ):
            judge.model = models.current
            rows = judge.judge(batch)
            if records:
                records.add(rows)
            if source.dropped and not live.counts[DROPPED]:
                log.warning("Packets are being dropped. Raise watch.buffer, or narrow capture.filter.")
            live.counts[DROPPED] = source.dropped


def _extractors(host: Host, options: Options) -> list[type[Extractor]]:
    """A user's model may be replaced by one that needs any of them, and records keep every column."""
    if options.model == MODEL and not options.records:
        return needed_extractors(host, Model.load(MODEL).features)
    return connection_extractors(host)
