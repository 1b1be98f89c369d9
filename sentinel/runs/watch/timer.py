"""Work that is repeated off the capture path."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sentinel.core.failures import Failures


@contextmanager
def repeated(work: Callable[[], None], every: float, part: str) -> Iterator[None]:
    """Call `work` on a thread, `every` seconds apart. A failure is logged as `part`'s, and ends nothing."""
    done = threading.Event()
    failures = Failures(part)

    def loop() -> None:
        while not done.wait(every):
            with failures.caught():
                work()

    thread = threading.Thread(target=loop, name=part, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(10)
