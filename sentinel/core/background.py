"""Running one stage of the pipeline beside the next."""

import queue
import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def ahead(items: Iterable[T], depth: int = 2) -> Iterator[T]:
    """The same items, made on another thread, at most `depth` before they are wanted."""
    ready: queue.Queue[tuple[T] | BaseException | None] = queue.Queue(depth)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            for item in items:
                ready.put((item,))
                if abandoned.is_set():
                    return
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    def consume() -> Iterator[T]:
        try:
            while (result := ready.get()) is not None:
                if isinstance(result, BaseException):
                    raise result
                yield result[0]
        finally:
            abandoned.set()
            while not ready.empty():  # the producer may be waiting for room
                ready.get()

    # A daemon, since it may be stuck reading a pipe when the user interrupts.
    threading.Thread(target=produce, name="sentinel-ahead", daemon=True).start()
    return consume()
