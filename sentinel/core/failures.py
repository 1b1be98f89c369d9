"""A failure that is named and counted, and stops nothing else."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sentinel.core.errors import SentinelError

log = logging.getLogger(__name__)


class Failures:
    """Counts the failures of one part, such as an action, and logs at most one a minute."""

    def __init__(self, part: str) -> None:
        self.part = part
        self.count = 0
        self._logged = -math.inf
        self._lock = threading.Lock()

    def add(self, cause: str) -> None:
        with self._lock:
            self.count += 1
            if time.monotonic() - self._logged < 60:
                return
            self._logged = time.monotonic()
        log.warning("%s failed: %s", self.part, cause)

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self.add(str(error) if isinstance(error, SentinelError | OSError) else repr(error))
