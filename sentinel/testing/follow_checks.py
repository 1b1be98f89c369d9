"""The contract of a live source: after a restart it goes on from its place, with no loss and no repeat."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from sentinel.host.source import Reading, Source
from sentinel.testing.flow_records import checked_records
from sentinel.testing.row_checks import require

PATIENCE = 20.0
"""Seconds in which a record must come."""
_FIRST, _SECOND, _UNSAVED, _MEANWHILE, _LAST = _PORTS = range(60001, 60006)
"""The records are told apart by their destination ports."""


def check_following(
    create: Callable[[], Source], target: str, add: Callable[[int], object], replays: bool
) -> None:
    """Runs on a thread, since a source that never yields would otherwise hang the test."""
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            _restart(create, target, add, replays)
            outcome.set_result(None)
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(4 * PATIENCE)
    require(outcome.done(), "`follow` hangs. Yield None at least twice a second while nothing comes.")
    outcome.result()


def _restart(create: Callable[[], Source], target: str, add: Callable[[int], object], replays: bool) -> None:
    require(create().follows(target), f'It does not follow "{target}".')
    for other in "any", "eth0", "-":
        require(not create().follows(other), f'It follows "{other}", which is none of its targets.')
    with _following(create(), target, None) as run:
        add(_FIRST)
        add(_SECOND)
        run.until(_SECOND)
        place = run.place
        if replays:  # read, and then lost in a crash before its place is saved
            add(_UNSAVED)
            run.until(_UNSAVED)
        _require_ports(
            [port for port in run.ports if port in _PORTS], [_FIRST, _SECOND] + [_UNSAVED] * replays
        )
    if replays:
        add(_MEANWHILE)
    with _following(create(), target, place) as run:
        add(_LAST)
        run.until(_LAST)
        run.step()
        _require_ports(run.ports, [_UNSAVED, _MEANWHILE] * replays + [_LAST], " after a restart")


def _require_ports(found: list[int | None], wanted: list[int], when: str = "") -> None:
    require(
        sorted(found, key=str) == wanted,
        f"It loses or repeats records{when}: their ports are {found}, and should be {wanted}.",
    )


class _Follower:
    def __init__(self, batches: Iterator[tuple[object, Any]]) -> None:
        self.ports: list[int | None] = []
        self.place: Any = None
        self._batches = batches

    def step(self) -> None:
        if (batch := next(self._batches, None)) is None:
            raise AssertionError("`follow` ends by itself. It must go on until it is closed.")
        table, place = batch
        if table is not None:
            self.ports += [record.get("dst_port") for record in checked_records(table)]
        try:
            self.place = json.loads(json.dumps(place))
        except (TypeError, ValueError) as error:
            raise AssertionError(f"JSON cannot hold the place {place!r}.") from error

    def until(self, port: int) -> None:
        deadline = time.monotonic() + PATIENCE
        while port not in self.ports:
            require(time.monotonic() < deadline, f"The record that `add({port})` made never came.")
            self.step()


@contextmanager
def _following(source: Source, target: str, place: Any) -> Iterator[_Follower]:
    batches = source.follow(target, place, Reading())
    close = getattr(batches, "close", None)
    if close is None:
        raise AssertionError("`follow` must be a generator, which `watch` closes when it stops.")
    try:
        follower = _Follower(batches)
        follower.step()  # the first yield says that it is ready
        yield follower
    finally:
        close()
