"""Watching telemetry as it is written."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import groupby
from pathlib import Path

from sentinel.core.errors import SentinelError
from sentinel.core.failures import Failures
from sentinel.core.files import STDIN
from sentinel.core.text import counted
from sentinel.host.host import Host
from sentinel.runs.telemetry.follow import POLL, GrowingFile, Pipe
from sentinel.runs.telemetry.judge import (
    NodeJudge,
    NodeReport,
    node_kind_for,
    reports,
    require_telemetry_model,
    scored,
)
from sentinel.runs.telemetry.stream import TelemetryReader
from sentinel.runs.watch.checkpoint import place_file
from sentinel.runs.watch.models import Models
from sentinel.runs.watch.session import Options, session

log = logging.getLogger(__name__)


def watch_telemetry(source: Path, host: Host, options: Options) -> None:
    """Run until SIGINT or SIGTERM, or until standard input ends."""
    if options.records or options.retrain:
        raise SentinelError(
            "--records and --retrain are for packets. Run `sentinel train` on the telemetry itself: "
            "`watch` takes up a model file when it changes."
        )
    models = Models([options.model], host, lambda model: require_telemetry_model(model, host))
    stream = TelemetryReader(host, lambda table: scored(table, judge.model, host))
    with ExitStack() as stack:
        title = "standard input" if source == STDIN else str(source)
        live = stack.enter_context(session(title, node_kind_for(models.current, host), host, options, models))
        live.counts["rows"] = 0
        judge = NodeJudge(host, models.current, live.responder)
        stack.callback(lambda: judge.finish(time.time()))
        log.info("Watching %s.", live.heading)
        if source != STDIN and not source.exists():
            log.warning("%s does not exist yet. Waiting for it.", source)
            # It may come as a file or as a pipe. Meanwhile holds end, and releases are passed on.
            while not (source.exists() or live.stop.wait(POLL)):
                judge.judge((), time.time())
        feed = _open(source, host, stream, stack)
        trouble = Failures(f"Following {source}")
        while not (live.stop.is_set() or feed.ended):
            judge.model = models.current
            try:
                lines = feed.read()
            except OSError as error:  # just after a rotation, the new file may not be ours to read yet
                trouble.add(str(error))
                lines = None
            # Holds are carried out in real time, whatever the periods are called.
            for rows in stream.add(lines or ()):
                live.counts["rows"] += len(rows)
                for batch in _by_period(reports(rows, judge.model)):
                    judge.judge(batch, time.time())
            judge.judge((), time.time())
            if lines is None:
                live.stop.wait(POLL)
            elif isinstance(feed, GrowingFile):
                with trouble.caught():
                    feed.remember()
        stream.finish()
    if stream.skipped.count:
        log.warning("%s could not be read.", counted(stream.skipped.count, "line"))


def _open(source: Path, host: Host, stream: TelemetryReader, stack: ExitStack) -> GrowingFile | Pipe:
    if source == STDIN or (source.exists() and not source.is_file()):
        return Pipe(source)
    feed = stack.enter_context(closing(GrowingFile(source, place_file(source.absolute(), host))))
    # Reading it all again would repeat alerts, and block the nodes that have since been released.
    if head := feed.head():
        stream.past_header(head)
        log.info(
            "Going on where the last run stopped. To judge all of it again: sentinel watch - < %s", source
        )
    return feed


def _by_period(found: Iterator[NodeReport]) -> Iterator[list[NodeReport]]:
    for _, group in groupby(found, key=lambda report: report.period or report.row):
        yield list(group)
