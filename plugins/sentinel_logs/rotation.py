"""Where a log is, and where rotation puts its earlier files."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
ARCHIVE_FOLDER = re.compile(r"\d{4}-?\d\d-?\d\d|log-queue|old|archived?|rotated")
DAY = 86400


class Rotation:
    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder.absolute(), name
        stem, suffix = map(re.escape, os.path.splitext(name))  # noqa: PTH122
        date, number = r"[._-]+\d[\d_:.T-]{5,}(__.*__)?", r"[._-](\d[\d_:.T-]*|old|bak)"
        packed = "|".join(map(re.escape, COMPRESSED))
        self._pattern = re.compile(f"{stem}({date})?{suffix}({number})?({packed})?")
        self._listed_at = 0.0

    @property
    def live(self) -> Path:
        """zeekctl's `current` is a link that comes and goes with Zeek, so this is never resolved for good."""
        current = self._folder / "current"
        return (current if current.is_dir() else self._folder) / self._name

    def earlier(self, since: float) -> dict[Path, os.stat_result]:
        """The rotated files that were written to at `since` or later."""
        live, found = self.live, {}
        tops = {live.parent, self._folder}
        if live.parent.name == "current":
            tops.add(live.parent.parent)
        elif live.parent.parent.name == "spool":
            tops.add(live.parent.parent.parent / "logs")
        # Years of folders are looked into once. After that, only those that can still be growing.
        recent, self._listed_at = max(since, self._listed_at) - DAY, time.time()
        entries = [entry for top in tops for entry in _entries(top)]
        for entry in entries:
            with suppress(OSError):  # moved since it was listed
                if self._pattern.fullmatch(entry.name):
                    if entry.path != str(live) and entry.is_file() and entry.stat().st_mtime >= since:
                        found[Path(entry.path)] = entry.stat()
                elif ARCHIVE_FOLDER.fullmatch(entry.name) and entry.stat().st_mtime >= recent:
                    entries += _entries(Path(entry.path))
        return found


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []
