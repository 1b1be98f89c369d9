"""Watching network interfaces."""

import gc
import logging
from collections.abc import Sequence
from contextlib import ExitStack

from sentinel.capture.live import open_interfaces
from sentinel.host import Host
from sentinel.pipeline import Judge, featurize
from sentinel.watch.activity import DROPPED
from sentinel.watch.models import Models
from sentinel.watch.records import Records
from sentinel.watch.rehearsal import Rehearsal
from sentinel.watch.retraining import RETRAINED, retraining
from sentinel.watch.session import Options, session

log = logging.getLogger(__name__)


def watch_interfaces(names: Sequence[str], host: Host, options: Options) -> None:
    """Run until SIGINT or SIGTERM."""
    with ExitStack() as stack:
        source = stack.enter_context(open_interfaces(names, host.settings))
        retrained = [options.records / RETRAINED] if options.records and options.retrain else []
        models = Models([options.model, *retrained], host, Rehearsal(host))
        live = stack.enter_context(session(", ".join(names), "address", host, options, models))
        live.counts.update({"packets": 0, DROPPED: 0, "connections": 0})
        records = options.records and Records(options.records, host, live.counts)
        if records:
            stack.enter_context(records.written())
        if options.retrain:
            stack.enter_context(retraining(options, models))
        judge = Judge(host, models.current, live.responder, live.counts)
        stack.callback(judge.finish)
        stack.callback(live.stop.set)
        gc.freeze()  # or each full collection would walk through all that the libraries hold
        source.start()
        log.info("Watching %s.", live.heading)
        frames = source.batches(live.stop)
        for batch in featurize(frames, host, live.counts, essential=models.current.features, ids=False):
            judge.model = models.current
            rows = judge.judge(batch)
            if records:
                records.add(rows)
            if source.dropped and not live.counts[DROPPED]:
                log.warning("Packets are being dropped. Raise watch.buffer, or narrow capture.filter.")
            live.counts[DROPPED] = source.dropped
