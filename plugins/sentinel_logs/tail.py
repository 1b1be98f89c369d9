"""Every new line of a log, once, through rotations and restarts."""

import logging
import os
import re
import time
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sentinel import SentinelError
from sentinel_logs import generation
from sentinel_logs.generation import Compressed, Generation, Opening, Plain
from sentinel_logs.lines import CUT_SHORT, LONGEST_LINE, tidy
from sentinel_logs.rotation import COMPRESSED, Rotation

log = logging.getLogger(__name__)
REMEMBERED_FILES = 16
LATE_WRITES = 60
"""Seconds for which a file stays open after it lost its name: its writer may not know yet."""
PAST_THE_END = 1 << 52
LINE_START = re.compile(rb'#|\{"(ts"|timestamp"|[_@])')
Place = dict[str, Any]


@dataclass
class Mark:
    offset: int
    """Where the first line starts that has not been given out."""
    changed: float
    finished: bool = False
    """Its compressed form has been read to the end, and need not be unpacked again."""


class Found(NamedTuple):
    file: Path | Plain
    changed: float
    opening: Opening


class Tail:
    """Keeps a mark in each of the log's latest files, which it knows by their first record."""

    def __init__(self, rotation: Rotation, place: Place | None, skipped: Counter[str]) -> None:
        """Without a place, it starts at the present end."""
        self._rotation, self._skipped = rotation, skipped
        saved = place or {}
        self._marks = {identity: Mark(*mark) for identity, mark in saved.get("marks", {}).items()}
        self._since: float = saved.get("since", 0)  # files last changed before this are history
        self._newest: str | None = saved.get("newest")
        self._torn: bytes = saved.get("torn", "").encode("latin-1")  # the newest file's unfinished line
        self._header: bytes = saved.get("header", "").encode("latin-1")
        self._live: Plain | None = None
        self._former: list[tuple[float, Plain]] = []
        self._read: dict[Path, tuple[tuple[int, ...], str | None]] = {}
        self._unreadable: set[Path] = set()
        self._drained: str | None = None
        if place is None:
            self._skip_history()

    def place(self) -> Place:
        """The place after the last chunk."""
        return {
            "marks": {identity: list(astuple(mark)) for identity, mark in self._marks.items()},
            "since": self._since,
            "newest": self._newest,
            "torn": self._torn.decode("latin-1"),
            "header": self._header.decode("latin-1"),
        }

    def chunks(self, until: Place | None = None) -> Generator[bytes, None, None]:
        """The whole lines that are new by now, each chunk under its file's header. Some chunks are empty."""
        files = self._open_files()
        earlier = self._rotation.earlier(self._since)
        states = {path: (s.st_ino, s.st_size, s.st_ctime_ns) for path, s in earlier.items()}
        self._read = {path: read for path, read in self._read.items() if states.get(path) == read[0]}
        found = self._identified({path: s for path, s in earlier.items() if path not in self._read}, files)
        present = {each.opening.identity for each in found} | {read[1] for read in self._read.values()}
        for file, changed, opening in found:
            limit = until["marks"].get(opening.identity, [0])[0] if until else PAST_THE_END
            if not limit:
                continue
            with self._opened(file) as source:
                # It has moved on since the listing. Newer files wait until the next round has found it.
                if source.opening() != opening if source else isinstance(file, Path) and not file.exists():
                    return
                if not source:
                    continue
                if opening.identity not in self._marks:
                    self._begin(opening, present)
                mark = self._marks[opening.identity]
                mark.changed = max(mark.changed, changed)
                if mark.offset < limit and not (mark.finished and isinstance(source, Compressed)):
                    yield from self._new_lines(source, opening, limit)
                    if not source.is_still(opening):
                        return
                if isinstance(file, Path):
                    self._read[file] = states[file], opening.identity
        self._forget_old_files({each.opening.identity for each in found if isinstance(each.file, Plain)})

    def close(self) -> None:
        for plain in [self._live, *(plain for _, plain in self._former)]:
            if plain:
                plain.file.close()

    def _skip_history(self) -> None:
        files = self._open_files()
        earlier = self._rotation.earlier(0)
        times = sorted(status.st_mtime for status in earlier.values())
        self._since = times[-REMEMBERED_FILES] if len(times) > REMEMBERED_FILES else 0
        latest = {path: status for path, status in earlier.items() if status.st_mtime >= self._since}
        for file, changed, opening in self._identified(latest, files):
            with self._opened(file) as source:
                mark = Mark(PAST_THE_END, changed, finished=True)
                if isinstance(source, Plain):
                    mark = Mark(source.last_line_end(), changed)
                self._marks[opening.identity] = mark
                self._header = opening.header or self._header
                self._newest = opening.identity if file is self._live else None

    def _open_files(self) -> list[Plain]:
        path = self._rotation.live
        try:
            now: Plain | None = Plain(path)
        except FileNotFoundError:
            now = None
        except OSError as error:
            raise SentinelError(f"Cannot read {path}: {error.strerror}.") from error
        if self._live and now and os.path.samestat(self._live.status, now.status):
            self._live.file.close()
        elif self._live:
            self._former.append((time.monotonic(), self._live))
        self._live = now
        for _, plain in self._former:
            plain.look()
        return [plain for _, plain in self._former] + ([now] if now else [])

    def _identified(self, earlier: dict[Path, os.stat_result], files: list[Plain]) -> list[Found]:
        """In the order of writing: the files that have been begun, the others by age, and the live one."""
        times: dict[Path | Plain, float] = {path: status.st_mtime for path, status in earlier.items()}
        found = []
        for file, changed in (times | {plain: plain.status.st_mtime for plain in files}).items():
            with self._opened(file) as source:
                if source and (opening := source.opening()):
                    found.append(Found(file, changed, opening))
        return sorted(
            found, key=lambda f: (f.opening.identity not in self._marks, f.file is self._live, f.changed)
        )

    @contextmanager
    def _opened(self, file: Path | Plain) -> Iterator[Generation | None]:
        """A rotated file may vanish or be half compressed. It is then tried again in the next round."""
        if isinstance(file, Plain):
            yield file
            return
        with ExitStack() as stack:
            source: Generation | None = None
            try:
                source = Compressed(file) if file.suffix in COMPRESSED else Plain(file)
                if isinstance(source, Plain):
                    stack.enter_context(source.file)
            except Exception as error:  # each decompressor has a class of its own
                self._warn(file, error)
            try:
                yield source
            except Exception as error:
                self._warn(file, error)

    def _warn(self, file: Path, error: Exception) -> None:
        if not isinstance(error, EOFError) and file.exists() and file not in self._unreadable:
            self._unreadable.add(file)
            log.warning("Cannot read the rotated log %s, so its records may be missed: %s", file, error)

    def _begin(self, opening: Opening, present: set[str | None]) -> None:
        before = self._marks.get(self._newest or "")
        if before and not before.finished and self._newest not in present | {self._drained}:
            log.warning(
                "%s was rotated, and the file before it cannot be found. Its last records may be missed.",
                self._rotation.live,
            )
        self._marks[opening.identity], self._newest = Mark(opening.start, 0), opening.identity

    def _new_lines(self, source: Generation, opening: Opening, limit: int) -> Iterator[bytes]:
        mark, rest = self._marks[opening.identity], b""
        is_newest = opening.identity == self._newest
        for piece in source.pieces(mark.offset, generation.CHUNK_SIZE):
            if not source.is_still(opening):  # truncated between two chunks
                return
            text = (rest + piece)[: limit - mark.offset]
            end = text.rfind(b"\n") + 1
            if not end and len(text) > LONGEST_LINE:
                mark.offset, text = mark.offset + len(text), b""
            lines, rest = text[:end], text[end:]
            if lines and is_newest:
                if self._torn and mark.offset == opening.start:
                    lines = self._mended(lines)
                self._torn, self._header = b"", opening.header or self._header
            mark.offset += end
            yield tidy((opening.header or self._header) + lines) if lines else b""
            if mark.offset >= limit:
                return
        if is_newest and mark.offset > opening.start and len(self._torn) < len(rest) < 1 << 16:
            self._torn = rest
        mark.finished |= isinstance(source, Compressed)

    def _mended(self, lines: bytes) -> bytes:
        """A line that a truncation cuts ends in the next file. One that a crash cuts never ends."""
        if not LINE_START.match(lines):
            return self._torn + lines
        self._skipped[CUT_SHORT] += 1
        return lines

    def _forget_old_files(self, in_use: set[str]) -> None:
        while self._former and time.monotonic() - self._former[0][0] > LATE_WRITES:
            plain = self._former[0][1]
            if os.fstat(plain.file.fileno()).st_size != plain.status.st_size:
                break
            del self._former[0]
            if opening := plain.opening():
                self._drained = opening.identity
            plain.file.close()
        if len(self._marks) > REMEMBERED_FILES:
            oldest = sorted(mark.changed for mark in self._marks.values())[-REMEMBERED_FILES]
            self._since = max(self._since, min(oldest, time.time()))
            self._marks = {
                identity: mark
                for identity, mark in self._marks.items()
                if mark.changed >= self._since or identity in in_use
            }
