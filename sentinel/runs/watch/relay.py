"""Runs the policy on a thread of its own: it waits for the disk, the store's lock and the routing tables."""

import queue
import threading
from typing import Self

from sentinel.core.findings import Incident
from sentinel.detection.incidents import Listener
from sentinel.response.responder import Responder

BACKLOG = 100_000
BEHIND = 10_000
"""With so many items waiting, those that a later one makes up for are left out."""


class Relay(Listener):
    """Passes incidents and time to the responder, in order. Leaving the `with` block waits for the rest."""

    def __init__(self, responder: Responder) -> None:
        self._responder = responder
        self._inbox: queue.Queue[Incident | float | None] = queue.Queue(BACKLOG)
        self._thread = threading.Thread(target=self._run, name="policy", daemon=True)

    def respond(self, incident: Incident) -> None:
        if incident.stage != "ongoing" or incident.verified or self._inbox.qsize() < BEHIND:
            self._inbox.put(incident)  # only a whole backlog of alerts makes capture wait: none may be lost
        else:
            self._responder.failures.add("it is too slow, and skips updates of open incidents")

    def advance(self, now: float) -> None:
        if self._inbox.qsize() < BEHIND:
            self._inbox.put(now)

    def quiet_until(self, node: str) -> float:
        return self._responder.quiet_until(node)

    def _run(self) -> None:
        while (item := self._inbox.get()) is not None:
            with self._responder.failures.caught():
                if isinstance(item, Incident):
                    self._responder.respond(item)
                else:
                    self._responder.advance(item)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._inbox.put(None)
        self._thread.join()
