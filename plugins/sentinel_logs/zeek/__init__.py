"""Zeek's logs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from sentinel import InputFile, Reading, Source
from sentinel_logs.lines import head_lines, is_binary
from sentinel_logs.zeek.layout import first_kind

if TYPE_CHECKING:
    import pyarrow as pa


class Zeek(Source):
    """Reads Zeek's conn log, with names and logins from its dns, http, ssl and ssh logs."""

    name = "zeek"

    def recognises(self, file: InputFile) -> bool:
        return not is_binary(file) and first_kind(head_lines(file), file.path) is not None

    def read(self, files: Sequence[InputFile], reading: Reading) -> Iterator[pa.Table]:
        from sentinel_logs.zeek.files import read

        return read(files, reading)
