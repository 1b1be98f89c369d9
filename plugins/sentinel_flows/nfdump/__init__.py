"""nfdump's records, as CSV or in the binary files of nfcapd, sfcapd and nfpcapd."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sentinel import InputFile, Reading, Source
from sentinel_flows.text.header import Header, find_header, first_lines

if TYPE_CHECKING:
    import pyarrow as pa

MAGIC = re.compile(rb"\x0c\xa5[\x01-\x03]\x00")
OLD = ("ts", "te", "td", "sa", "da", "sp", "dp", "pr", "flg", "fwd", "stos", "ipkt", "ibyt", "opkt", "obyt")
"""How the CSV of versions before 1.7.5 starts."""
NEW = {"firstseen", "duration", "proto", "srcaddr", "dstaddr", "srcport", "dstport", "flows"}
OLD_RECORD = re.compile(r"(\d{4}-\d\d-\d\d [\d:.]+,){2}[\d.]+,([\da-f:.]+,){2}(\d+,){2}[^,]+,[.A-Z]{6,8},")
NEEDED = [("firstSeen", "ts"), ("srcAddr", "sa"), ("dstAddr", "da"), ("proto", "pr")]
ADVICE = "Give sentinel the nfcapd files, or export them with `nfdump -o csv`, without aggregating."
PRINTED = ("ts", "td", "pr", "sa", "da", "sp", "dp", "flg", "ipkt", "ibyt", "opkt", "obyt")
OPTIONS = ("-r", "/dev/stdin", "-q", "-N", "-6", "-o", "fmt:%tsr," + ",".join(f"%{n}" for n in PRINTED[1:]))
"""Unlike its CSV, this output is the same in every version, and has milliseconds and no time zone."""


@dataclass
class Nfdump(Source):
    """Reads nfdump's binary files and its CSV."""

    name = "nfdump"
    timezone: str | None = None
    """The zone of the times in CSV files, such as "UTC" or "Europe/Prague". Default: this machine's."""

    def recognises(self, file: InputFile) -> bool:
        return bool(MAGIC.match(file.head) or _header(file))

    def read(self, files: Sequence[InputFile], reading: Reading) -> Iterator[pa.Table]:
        from sentinel_flows.nfdump.binary import readable_file
        from sentinel_flows.nfdump.records import to_flows
        from sentinel_flows.programs import find_program, output_of
        from sentinel_flows.text.lines import read_rows
        from sentinel_flows.text.times import Clock

        clock = Clock(self.name, self.timezone)
        for file in files:
            if header := _header(file):
                needed = [names[::-1] for names in NEEDED] if {"sa", "da"} & set(header.names) else NEEDED
                header.require(file, needed, ADVICE)
                yield from to_flows(read_rows(file, header, reading), clock)
                continue
            command = [find_program("nfdump", "nfdump", file), *OPTIONS]
            with readable_file(file, reading) as stored:
                if stored:
                    with output_of(command, stored, file) as text:
                        yield from to_flows(read_rows(text, Header(PRINTED, ","), reading), clock)


def _header(file: InputFile) -> Header | None:
    lines = first_lines(file)
    if lines and OLD_RECORD.match(lines[0]):  # nfdump -q prints no header
        return Header(OLD + ("",) * (lines[0].count(",") + 1 - len(OLD)), ",")
    return find_header(file, _fits)


def _fits(names: set[str]) -> bool:
    new = len(names & NEW) >= 4 and ("firstseen" in names or {"srcaddr", "proto", "dstport"} <= names)
    return new or len(names & set(OLD[:8])) >= 5
