"""Whole lines from a growing file, a named pipe or standard input."""

import hashlib
import json
import logging
import os
import queue
import stat
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from sentinel.core.errors import SentinelError
from sentinel.core.files import STDIN, atomic_output

log = logging.getLogger(__name__)

CHUNK = 1 << 16
"""The most that is read at once, and the longest line."""
TAIL = 1024
POLL = 0.1


class Lines:
    """Keeps a half-written line until its end comes."""

    def __init__(self) -> None:
        self.rest = b""
        self._overlong = False

    def add(self, data: bytes) -> list[bytes]:
        lines = (self.rest + data).splitlines(keepends=True)
        self.rest = lines.pop() if lines and not lines[-1].endswith((b"\n", b"\r")) else b""
        if self._overlong and lines:
            self._overlong = False
            del lines[0]
        if len(self.rest) > CHUNK:
            if not self._overlong:
                log.warning("Skipped a line of more than %d KiB.", CHUNK >> 10)
            self.rest, self._overlong = b"", True
        return [line.rstrip(b"\r\n") for line in lines if line.strip()]


class Pipe:
    """Standard input ends with its writer. A named pipe waits for the next one."""

    def __init__(self, path: Path) -> None:
        self.ended = False
        self._path, self._lines = path, Lines()
        # A shell's `<(command)` has a path too, but no second writer.
        real = path.resolve()
        self._named = path != STDIN and real.is_fifo() and real.parent != Path("/dev/fd")
        self._saved = path == STDIN and stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode)
        self._chunks: queue.Queue[bytes | OSError] = queue.Queue(16)
        threading.Thread(target=self._pump, name="telemetry", daemon=True).start()

    def read(self) -> list[bytes] | None:
        """The new lines, or None if nothing has come."""
        try:
            chunk = self._chunks.get_nowait()
        except queue.Empty:
            return None
        if isinstance(chunk, OSError):
            raise SentinelError(f"Cannot read {self._path}: {chunk.strerror}.") from chunk
        if chunk:
            return self._lines.add(chunk)
        self.ended = not self._named
        last, self._lines = self._lines.add(b"\n"), Lines()
        if last and not self._saved:  # a number that is cut short could block an honest node
            log.warning(
                "The writer stopped in the middle of a line, which is skipped. End each with a newline."
            )
            return None
        return last or None

    def _pump(self) -> None:
        try:
            while True:
                # By descriptor: at exit, Python would wait for the lock of a buffered file.
                descriptor = os.dup(sys.stdin.fileno()) if self._path == STDIN else self._open()
                try:
                    self._pass_on(descriptor)
                    # It stays open between writers, or one that came in that moment would lose its lines.
                    while self._named and not self._made_anew(descriptor):
                        time.sleep(POLL)
                        self._pass_on(descriptor)
                finally:
                    os.close(descriptor)
                if not self._named:
                    return
        except OSError as error:
            self._chunks.put(error)

    def _open(self) -> int:
        """Without waiting for a writer, who may never come to a pipe that is about to be replaced."""
        descriptor = os.open(self._path, os.O_RDONLY | (os.O_NONBLOCK if self._named else 0))
        os.set_blocking(descriptor, True)
        return descriptor

    def _made_anew(self, descriptor: int) -> bool:
        with suppress(FileNotFoundError):
            status = self._path.stat()
            return stat.S_ISFIFO(status.st_mode) and not os.path.samestat(status, os.fstat(descriptor))
        return False

    def _pass_on(self, descriptor: int) -> None:
        while chunk := os.read(descriptor, CHUNK):
            self._chunks.put(chunk)
        self._chunks.put(b"")


class GrowingFile:
    """Follows a path through renaming and truncation. The `bookmark` file carries the place over a restart.

    A file is known by the bytes just before the place, so a longer copy that replaces it is not read twice.
    """

    ended = False

    def __init__(self, path: Path, bookmark: Path) -> None:
        self._path, self._bookmark = path, bookmark
        self._file: BinaryIO | None = None
        self._lines = Lines()
        self._place, self._tail = 0, _digest(b"")
        with suppress(OSError, ValueError, KeyError, TypeError):  # none yet, or damaged: start at the top
            saved = json.loads(bookmark.read_bytes())
            self._place, self._tail = max(0, int(saved["place"])), saved["tail"]

    def head(self) -> list[bytes]:
        """If an earlier run has read part of the file: its first lines, for the header."""
        self._reopen()
        if not (self._file and self._place and self._continues(self._file)):
            return []
        self._file.seek(0)
        return Lines().add(self._file.read(min(self._place, CHUNK)))

    def read(self) -> list[bytes] | None:
        """The new lines, or None if nothing has come."""
        lines = self._read()
        if lines is None and self._replaced():
            # The writer has moved on to the new file, so this look at the old one is the last.
            lines = self._read()
            if lines is None:
                self._reopen()
                return self._read()
        return lines

    def remember(self) -> None:
        """Call it once the lines have been dealt with."""
        self._bookmark.parent.mkdir(parents=True, exist_ok=True)
        with atomic_output(self._bookmark) as scratch:
            scratch.write_text(json.dumps({"place": self._place, "tail": self._tail}))

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _read(self) -> list[bytes] | None:
        file = self._file
        if file is None:
            return None
        if not self._continues(file):
            if self._lines.rest.strip():
                log.warning("%s was rotated in the middle of a line, which is skipped.", self._path)
            self._lines, self._place, self._tail = Lines(), 0, _digest(b"")
        file.seek(self._place + len(self._lines.rest))
        if not (data := file.read(CHUNK)):
            return None
        end = file.tell()
        lines = self._lines.add(data)
        self._place = end - len(self._lines.rest)
        self._tail = _digest(self._before(file))
        return lines

    def _continues(self, file: BinaryIO) -> bool:
        return (
            _digest(self._before(file)) == self._tail and file.read(len(self._lines.rest)) == self._lines.rest
        )

    def _before(self, file: BinaryIO) -> bytes:
        file.seek(max(0, self._place - TAIL))
        return file.read(min(TAIL, self._place))

    def _replaced(self) -> bool:
        try:
            status = self._path.stat()
        except OSError:
            return False
        same = self._file and os.path.samestat(status, os.fstat(self._file.fileno()))
        return not same and stat.S_ISREG(status.st_mode) and status.st_size > 0

    def _reopen(self) -> None:
        with suppress(FileNotFoundError):
            file = self._path.open("rb", buffering=0)
            self.close()
            self._file = file


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
