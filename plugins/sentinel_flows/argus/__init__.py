"""Argus's records, as text from `ra` or in its binary files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sentinel import InputFile, Reading, SentinelError, Source
from sentinel_flows.text.header import find_header

if TYPE_CHECKING:
    import pyarrow as pa

MAGIC = re.compile(rb"[\x80-\x8f].{7}\xe5\x71.\xcb", re.DOTALL)
"""The management record that starts a file, with its cookie."""
TYPICAL = {"starttime", "lasttime", "dur", "sport", "dport", "dir", "totpkts", "totbytes", "srcpkts"}
NEEDED = [("StartTime",), ("SrcAddr",), ("DstAddr",), ("Proto",)]
ADVICE = "Give sentinel the binary file, or export it with `ra -n -u -Z b -c , -s +dur +spkts +sbytes`."


@dataclass
class Argus(Source):
    """Reads Argus's binary files, `ra`'s CSV and binetflow files."""

    name = "argus"
    timezone: str | None = None
    """The zone of times that name none, such as "UTC" or "Europe/Prague". Default: this machine's."""
    time_format: str | None = None
    """The RA_TIME_FORMAT of logs whose dates do not start with the year, such as "%m/%d/%y %T.%f"."""

    def recognises(self, file: InputFile) -> bool:
        return bool(MAGIC.match(file.head) or find_header(file, _fits))

    def read(self, files: Sequence[InputFile], reading: Reading) -> Iterator[pa.Table]:
        from sentinel_flows.argus.binary import read_binary
        from sentinel_flows.argus.records import to_flows
        from sentinel_flows.text.lines import read_rows
        from sentinel_flows.text.times import Clock

        clock = Clock(self.name, self.timezone, self.time_format)
        for file in files:
            if header := find_header(file, _fits):
                if header.delimiter == " ":
                    raise SentinelError(f"{file.path} has ra's aligned columns, which cut values. {ADVICE}")
                header.require(file, NEEDED, ADVICE)
            yield from to_flows(
                read_rows(file, header, reading) if header else read_binary(file, reading), clock
            )


def _fits(names: set[str]) -> bool:
    return bool(names & {"srcaddr", "dstaddr"}) and len(names & TYPICAL) >= 2
