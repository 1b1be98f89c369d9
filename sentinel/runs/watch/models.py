"""The model in use, which follows its file."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from sentinel.core.errors import SentinelError
from sentinel.host.host import Host
from sentinel.model.model import Model
from sentinel.runs.watch.timer import repeated

log = logging.getLogger(__name__)


class Models:
    """Uses whichever of `paths` changed last. `rehearse` raises for a model that cannot do the job."""

    def __init__(self, paths: Sequence[Path], host: Host, rehearse: Callable[[Model], None]) -> None:
        self._host, self._rehearse = host, rehearse
        self._tried = {path: _stamp(path) for path in paths}
        self._seen = dict(self._tried)
        self.path = paths[0]
        self.current = self._load(self.path)
        self.changes = 0
        for path in paths[1:]:
            if self._tried[path] > self._tried[self.path]:
                self._take_up(path)

    def followed(self) -> AbstractContextManager[None]:
        return repeated(self.look, 1, "Reloading the model")

    def look(self) -> None:
        for path, tried in self._tried.items():
            seen, self._seen[path] = self._seen[path], _stamp(path)
            # Unchanged since the last look, so not in the middle of being copied.
            if seen and seen == self._seen[path] != tried:
                self._tried[path] = seen
                self._take_up(path)

    def _take_up(self, path: Path) -> None:
        try:
            self.current = self._load(path)
        except SentinelError as error:
            log.warning("The model in use stays. %s", error)
        else:
            self.path, self.changes = path, self.changes + 1
            log.info("Now using the model %s.", path)

    def _load(self, path: Path) -> Model:
        model = Model.load(path, self._host)
        model.check(self._host)
        self._rehearse(model)
        return model


def _stamp(path: Path) -> tuple[int, ...]:
    """Empty if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
