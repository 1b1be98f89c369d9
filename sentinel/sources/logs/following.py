"""A live source's records, sorted within a bounded delay."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from typing import Any

from sentinel.connections.layout import SECOND
from sentinel.core.rows import Batch, State
from sentinel.host.source import Source
from sentinel.sources.logs.intake import Intake, blamed_on
from sentinel.sources.ordering import SteadyClock

EVERY = 5.0
"""Seconds between two releases, each of which is then written down."""
QUIET = 8.0
"""After so many seconds without a record, none is held any longer."""


class Follower:
    """Its state is the source's place and the records that are held, so a restart loses and repeats none."""

    name = "source"

    def __init__(self, source: Source, target: str, counts: Counter[str], delay: float, seed: int) -> None:
        self._source, self._target, self._delay = source, target, delay
        self._intake = Intake(counts, seed=seed)
        self._place: Any = None
        self._arrivals: deque[tuple[float, int]] = deque()
        self._heard = time.monotonic()
        self._released: int | None = None
        """The steady clock when records were last let go."""

    def save(self) -> State:
        return {"place": self._place, "clock": vars(self._intake.clock), "held": self._intake.sorter.frame()}

    def restore(self, state: State) -> None:
        self._place, self._intake.clock = state["place"], SteadyClock(**state["clock"])
        if state["held"] is not None:
            self._intake.sorter.add(state["held"])
            self._arrivals.append((time.monotonic(), len(state["held"])))

    def batches(
        self, stop: threading.Event, ready: Callable[[], None], settled: Callable[[], None]
    ) -> Iterator[Batch]:
        """`settled` is called whenever every batch so far has been dealt with, and the state has changed."""
        intake, due, saved = self._intake, 0.0, self._place
        with blamed_on(self._source), ExitStack() as stack:
            feed = self._source.follow(self._target, saved, intake.reading)
            if isinstance(feed, Generator):
                stack.callback(feed.close)
            for table, self._place in feed:
                now = time.monotonic()
                if table is not None and len(table):
                    intake.add(table)
                    self._arrivals.append((now, len(table)))
                    self._heard = now
                if stop.is_set():
                    break
                records = intake.sorter.overflow()
                if records is not None or now >= due:
                    records = intake.sorter.release(self._young(now)) if records is None else records
                    yield from self._live(intake.batches(records))
                    if records is not None or self._place != saved or not due:
                        settled()
                    if not due:
                        ready()
                    due, saved = now + EVERY, self._place
                if table is None:
                    yield from self._live(iter([self._tick(now)]))
        yield from self.rest()

    def rest(self) -> Iterator[Batch]:
        """All that is held."""
        return self._live(self._intake.batches(self._intake.sorter.release()))

    def _young(self, now: float) -> int:
        """How many records to hold on to. This goes by arrival, since an exporter's clock may be wrong."""
        while self._arrivals and (now - self._arrivals[0][0] >= self._delay or now - self._heard >= QUIET):
            self._arrivals.popleft()
        return sum(count for _, count in self._arrivals)

    def _tick(self, now: float) -> Batch:
        """While nothing comes, the clock runs on, so that incidents are told of and end."""
        clock = self._intake.clock
        if not len(self._intake.sorter) and self._released is not None:
            idle = 1 + max(0, now - self._heard - self._delay)
            clock.now = max(clock.now, self._released + int(idle * SECOND))
        return self._intake.empty()

    def _live(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """A block runs from when the records are judged, and not from when they were written."""
        for batch in batches:
            if len(batch.rows):
                self._released = self._intake.clock.now
            batch.clock = time.time()
            batch.rows["time"] = batch.clock
            yield batch
