"""The node store of a live run, which must go on when the file fails it."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from sentinel.store.store import MAX_AUDIT, Store, StoreError, T, UnwritableError

log = logging.getLogger(__name__)

RETRY = 5.0
"""Seconds between attempts to go back to the file."""


class LiveStore(Store):
    """While the file cannot be written, works on a copy in memory, and later writes that back.

    A file that cannot be read hides its allow list, so only a run that is not `blocking` starts without it.
    """

    def __init__(self, path: Path, blocking: bool) -> None:
        self.path = self._file = path
        self._seen: int | None = None
        """While on the copy: the last of the file's audit entries that the copy has."""
        self._unsaved: deque[int] = deque(maxlen=MAX_AUDIT)
        """The copy's audit entries that the file lacks."""
        self._tried = -math.inf
        try:
            try:
                self._open(path)
            except UnwritableError as error:
                self._use_copy(error)
            else:
                self._close_if_damaged()
        except StoreError as error:
            if blocking:
                raise
            log.warning("%s Alerts go on, and node status is kept in memory.", error)
            self._open(None)

    def write(self, change: Callable[[], T]) -> T:
        if self._seen is None:
            try:
                return super().write(change)
            except UnwritableError as error:
                self._use_copy(error)
        before = self.latest()
        result = super().write(change)
        self._unsaved += range(before + 1, self.latest() + 1)
        return result

    def allowed(self) -> list[tuple[str, float, str]]:
        """Always the file's: root may be able to add to it when we cannot write."""
        if self._seen is None:
            return super().allowed()
        with self._reader() as file:
            return file.allowed()

    def recover(self) -> None:
        if self._seen is None or time.monotonic() - self._tried < RETRY:
            return
        self._tried = time.monotonic()
        if self._take_changes(self._seen):
            return  # the caller reads them first, since writing back puts the entries in another order
        with Store(self._file) as file:
            if not file.write(lambda: self._save_to(file)):
                return
        copy, self._seen = self._db, self.latest()
        self._unsaved.clear()
        try:
            self._open(self._file)
        except StoreError:
            self._db = copy
            raise
        copy.close()
        self._seen = None
        log.info("The node store %s is up to date again.", self._file)

    def _close_if_damaged(self) -> None:
        try:
            self.check()
        except StoreError:
            self._db.close()
            raise

    def _reader(self) -> Store:
        """The file, or an empty store if there has never been room for one."""
        made = self._file.exists() and self._file.stat().st_size
        return Store(self._file, brief=True) if made else Store()

    def _use_copy(self, cause: StoreError) -> None:
        copy = Store()
        with self._reader() as file, self._explained():
            file.check()
            file._db.backup(copy._db)
        if hasattr(self, "_db"):
            self._db.close()
        self._db = copy._db
        self._seen, self._tried = self.latest(), time.monotonic()
        log.warning("%s Until it can be written, node status and new blocks are kept in memory.", cause)

    def _take_changes(self, after: int) -> bool:
        """Copy what other processes have written to the file, and say whether there was any."""
        with self._reader() as file, self.transaction():
            entries = file.audit(after)
            for _, decision, actor in entries:
                self.put(file.get(decision.node))
                self._append(decision, actor)
        self._seen = entries[-1].id if entries else after
        return bool(entries)

    def _save_to(self, file: Store) -> bool:
        if file.latest() != self._seen:  # another process has just written
            return False
        for node in set(self.nodes()) - set(file.nodes()):
            file.put(node)
        unsaved = set(self._unsaved)
        entries = [
            entry for entry in self.audit(min(unsaved, default=self.latest()) - 1) if entry.id in unsaved
        ]
        # The trail ends on the same number as the copy's, so that whoever follows it keeps their place.
        for number, (_, decision, actor) in enumerate(entries, self.latest() - len(entries) + 1):
            file._append(decision, actor, number)
        return True
