"""What running any action takes: a failure is named and counted, and stops nothing else."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sentinel.contracts import Action
from sentinel.errors import SentinelError

log = logging.getLogger(__name__)


def open_action(action: Action) -> None:
    try:
        action.open()
    except SentinelError:
        raise
    except Exception as error:
        raise SentinelError(
            f'The action "{action.name}" cannot start: {error!r}. '
            "Check its settings, or add it to plugins.disabled."
        ) from error


class Failures:
    """Counts one action's failures, and logs at most one a minute."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.count = 0
        self._logged = -math.inf
        self._lock = threading.Lock()

    def add(self, cause: str) -> None:
        with self._lock:
            self.count += 1
            if time.monotonic() - self._logged < 60:
                return
            self._logged = time.monotonic()
        log.warning('The action "%s" failed: %s', self.name, cause)

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self.add(str(error) if isinstance(error, SentinelError | OSError) else repr(error))
