"""Zeek's logs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sentinel import InputFile, Reading, Source
from sentinel_logs.lines import head_lines, is_binary
from sentinel_logs.rotation import COMPRESSED
from sentinel_logs.zeek.layout import CONN, CONN_PART, first_kind

if TYPE_CHECKING:
    import pyarrow as pa

CONN_LOG = "conn.log"
ZEEKS_FILES = (
    "conn[.-]*log*",
    "current/conn[.-]*log*",
    "????-??-??/conn.*log*",
    "packet_filter.log",
    "loaded_scripts.log",
)


class Zeek(Source):
    """Reads Zeek's conn log, with names and logins from its dns, http, ssl and ssh logs."""

    name = "zeek"

    def recognises(self, file: InputFile) -> bool:
        return not is_binary(file) and first_kind(head_lines(file), file.path) is not None

    def read(self, files: Sequence[InputFile], reading: Reading) -> Iterator[pa.Table]:
        from sentinel_logs.zeek.files import read

        return read(files, reading)

    def follows(self, target: str) -> bool:
        path = Path(target)
        if path.is_dir():
            # Just after a rotation, or on a quiet network, there is no conn.log.
            files = (file for pattern in ZEEKS_FILES for file in path.glob(pattern))
            return path.name == "current" or (path / "current").is_symlink() or any(files)
        if path.name == CONN_LOG:
            return path.parent.is_dir()
        is_plain = path.is_file() and path.suffix not in COMPRESSED
        return is_plain and first_kind(head_lines(InputFile.at(path)), path) in (CONN, CONN_PART)

    def follow(self, target: str, place: Any, reading: Reading) -> Iterator[tuple[pa.Table | None, Any]]:
        from sentinel_logs.zeek.live import follow

        path = Path(target)
        folder, name = (path, CONN_LOG) if path.is_dir() else (path.parent, path.name)
        return follow(folder, name, place, reading)
