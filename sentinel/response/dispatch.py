"""Hands incidents and decisions to the notifying actions, each on a thread of its own."""

import logging
import queue
import threading
import time
from collections.abc import Iterable
from typing import Self

from sentinel.core.failures import Failures
from sentinel.core.findings import Decision, Incident, Status
from sentinel.host.contracts import Notifier
from sentinel.response.actions import open_all

log = logging.getLogger(__name__)

BACKLOG = 10_000
"""Messages that may wait for a notifier. As many again are kept free for verified incidents and blocks."""
PATIENCE = 5.0
"""Seconds that a live run, when it stops, waits for notifiers to catch up."""


class _Courier(threading.Thread):
    def __init__(self, notifier: Notifier) -> None:
        super().__init__(name=notifier.name, daemon=True)
        self.notifier = notifier
        # With room for the None that ends it
        self.inbox: queue.Queue[Incident | Decision | None] = queue.Queue(2 * BACKLOG + 1)
        self.failures = Failures(f'The action "{notifier.name}"')
        self.given = self.handled = 0

    def run(self) -> None:
        while item := self.inbox.get():
            with self.failures.caught():
                if isinstance(item, Incident):
                    self.notifier.on_incident(item)
                else:
                    self.notifier.on_decision(item)
            self.handled += 1
        with self.failures.caught():
            self.notifier.close()


class Notifications:
    """Runs the enabled notifiers for the length of a `with` block.

    If `lossless`, the caller waits for a slow notifier, as suits a file. Otherwise what does not fit
    in the notifier's backlog is counted as missed, so that capture never waits.
    """

    def __init__(self, notifiers: Iterable[Notifier], lossless: bool) -> None:
        self._couriers = [_Courier(notifier) for notifier in notifiers if notifier.enabled]
        self._lossless = lossless

    @property
    def missed(self) -> dict[str, int]:
        """For each notifier, the messages that it failed on or had no room for."""
        return {courier.name: courier.failures.count for courier in self._couriers}

    def incident(self, incident: Incident) -> None:
        if incident.stage != "ongoing":
            self._send(incident, incident.verified)

    def decision(self, decision: Decision) -> None:
        self._send(decision, decision.status in (Status.WAITING, Status.BLOCKED))

    def _send(self, item: Incident | Decision, urgent: bool) -> None:
        for courier in self._couriers:
            if self._lossless or courier.inbox.qsize() < (2 * BACKLOG if urgent else BACKLOG):
                courier.inbox.put(item)
                courier.given += 1
            else:
                courier.failures.add("it is too slow, and its backlog is full")

    def __enter__(self) -> Self:
        open_all(courier.notifier for courier in self._couriers)
        for courier in self._couriers:
            courier.start()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        for courier in self._couriers:
            courier.inbox.put(None)
        deadline = time.monotonic() + PATIENCE
        for courier in self._couriers:
            courier.join(None if self._lossless and not error else max(0, deadline - time.monotonic()))
            courier.failures.count += courier.given - courier.handled
            if courier.failures.count:
                log.warning(
                    'The action "%s" missed %d of its messages.', courier.name, courier.failures.count
                )
