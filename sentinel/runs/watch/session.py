"""Everything that a live run needs, whatever it watches."""

import logging
import queue
import signal
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from logging.handlers import QueueHandler, QueueListener
from pathlib import Path

from sentinel.core.nodes import ADDRESS
from sentinel.host.contracts import Enforcer, Notifier
from sentinel.host.host import Host
from sentinel.response.dispatch import Notifications
from sentinel.response.enforcement import Enforcement
from sentinel.response.guards import Guards
from sentinel.response.responder import Responder
from sentinel.runs.watch.activity import Activity, State
from sentinel.runs.watch.models import Models
from sentinel.runs.watch.view import LinePrinter, live_view
from sentinel.store.live_store import LiveStore
from sentinel.store.store import store_path

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    model: Path
    block: bool = False
    unverified: bool = False
    records: Path | None = None
    labels: Path | None = None
    retrain: float | None = None


@dataclass(frozen=True)
class Session:
    heading: str
    responder: Responder
    counts: Counter[str]
    """The source adds to it. The view and the metrics show it."""
    stop: threading.Event


@contextmanager
def session(title: str, kind: str, host: Host, options: Options, models: Models) -> Iterator[Session]:
    """Start the actions, the view and the metrics. Inside, a signal to stop only sets `stop`."""
    settings = host.settings
    on_screen = sys.stdout.isatty()
    activity = Activity()
    with ExitStack() as stack:
        stop = stack.enter_context(_stop_signals(on_screen))
        store = stack.enter_context(LiveStore(store_path(settings.policy.store), options.block))
        guards = Guards(settings, store)
        enforcement = None
        if options.block:
            enforcement = stack.enter_context(Enforcement(host.create_all(Enforcer), kind, store))
            if kind == ADDRESS:
                guards.machine()  # refuses to start where it cannot tell whom to spare
        notifiers = [*host.create_all(Notifier), activity, *([] if on_screen else [LinePrinter()])]
        notifications = Notifications(notifiers, lossless=False)
        responder = Responder(
            settings,
            store,
            notifications,
            kind=kind,
            enforce=enforcement.update if enforcement else None,
            unverified=options.unverified,
            guards=guards,
        )
        mode = "blocking" + " (also on forgeable evidence)" * options.unverified
        heading = f"{title}, {mode if options.block else 'alerting only'}"
        state = State(heading, Counter(), activity, responder, notifications, enforcement, models)
        if settings.watch.metrics_port:
            from sentinel.runs.watch.metrics import serve_metrics

            stack.enter_context(serve_metrics(state, settings.watch))
        if on_screen:
            stack.enter_context(live_view(state))
        stack.enter_context(_logging_aside())
        stack.enter_context(notifications)
        stack.enter_context(models.followed())
        yield Session(heading, responder, state.counts, stop)
    log.info("Stopped. %s", state.summary())


@contextmanager
def _logging_aside() -> Iterator[None]:
    """A paused terminal must not stall capture at its next warning."""
    root, waiting = logging.getLogger(), queue.SimpleQueue[logging.LogRecord]()
    handlers, root.handlers = root.handlers, [QueueHandler(waiting)]
    listener = QueueListener(waiting, *handlers)
    listener.start()
    try:
        yield
    finally:
        root.handlers = handlers
        listener.stop()


@contextmanager
def _stop_signals(on_screen: bool) -> Iterator[threading.Event]:
    stop = threading.Event()

    def ask_to_stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once
        # The interrupted code may hold the event's lock.
        threading.Thread(target=stop.set).start()

    before = {number: signal.signal(number, ask_to_stop) for number in (signal.SIGINT, signal.SIGTERM)}
    if sys.platform != "win32":
        # Away from a terminal, a hangup is logrotate's habit.
        before[signal.SIGHUP] = signal.signal(signal.SIGHUP, ask_to_stop if on_screen else signal.SIG_IGN)
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
