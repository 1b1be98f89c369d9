"""What `watch` keeps over a restart, in a file beside the node store."""

import hashlib
import logging
import os
from pathlib import Path

from sentinel.core.failures import Failures
from sentinel.core.rows import State
from sentinel.core.state import read_state, write_state
from sentinel.host.host import Host
from sentinel.kernels import SEED
from sentinel.store.store import store_path

log = logging.getLogger(__name__)


def place_file(watched: str | Path, host: Host) -> Path:
    """One for each thing that is watched."""
    store = store_path(host.settings.policy.store)
    name = hashlib.sha256(os.fsencode(watched)).hexdigest()[:16]
    return store.with_name(f"{store.name}-places") / name


class Checkpoint:
    """A file that cannot be read or written costs a warning, and never stops the watch."""

    def __init__(self, watched: str, host: Host) -> None:
        self._path = place_file(watched, host).with_suffix(".state")
        self._failures = Failures("Saving the state")
        self.state: State = {}
        try:
            self.state = read_state(self._path)
        except FileNotFoundError:
            pass
        except Exception as error:  # a damaged file may trip any library in any way
            log.warning("Starting afresh, since %s cannot be read: %s.", self._path, error)
        self.seed = int(self.state.get("seed", SEED))
        """The saved counts know each address by its hash under this."""

    def write(self, state: State) -> None:
        with self._failures.caught():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_state(self._path, {"seed": self.seed, **state})
