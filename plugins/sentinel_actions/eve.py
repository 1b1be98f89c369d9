"""The EVE file."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from sentinel import SentinelError
from sentinel_actions.events import EventNotifier


@dataclass
class Eve(EventNotifier):
    """Appends Suricata EVE JSON lines to a file, which may be rotated at any time."""

    name = "eve"
    writes_alerts = True
    path: Path | None = None
    """The file to append to."""
    _file: BinaryIO = field(init=False, repr=False)
    _torn: bool = field(init=False, default=False)

    @property
    def enabled(self) -> bool:
        return self.path is not None

    def open(self) -> None:
        assert self.path
        try:
            self._file = os.fdopen(_opened(self.path), "ab", buffering=0)
        except OSError as error:
            raise SentinelError(f"Cannot write alerts to {self.path}: {error.strerror}.") from error

    def write(self, line: bytes, severity: int) -> None:
        assert self.path
        if not (self.path.exists() and os.path.samestat(self.path.stat(), os.fstat(self._file.fileno()))):
            rotated = self._file
            self.open()
            rotated.close()
        # One write, so that a reader or a second writer never meets half a line.
        data = b"\n" * self._torn + line + b"\n"
        self._torn = self._file.write(data) < len(data)
        if self._torn:
            raise SentinelError(f"There is no room left for {self.path}.")

    def close(self) -> None:
        self._file.close()


def _opened(path: Path) -> int:
    # Opened afresh, standard output would get a position of its own, and messages would overwrite alerts.
    for stream in 1, 2:
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(stream)):
                return os.dup(stream)
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o640)
