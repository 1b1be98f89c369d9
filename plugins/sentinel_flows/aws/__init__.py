"""AWS VPC flow logs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sentinel import InputFile, Reading, SentinelError, Source
from sentinel_flows.text.header import Header, find_header, first_lines, key

if TYPE_CHECKING:
    import pyarrow as pa

    from sentinel_flows.text.rows import Rows

DEFAULT = (
    "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action "
    "log-status"
)
DEFAULT_RECORD = re.compile(r"2 \w+ eni-\w+ ([\da-f.:]+ |- ){2}(\d+ |- ){5}\d{10} \d{10} [A-Z-]+ [A-Z]+$")
EXPORT_TIME = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ")
"""CloudWatch puts it before each record that it exports."""
ANY_RECORD = re.compile(r"(?=(.* )?(eni-[\da-f]{8,17}|ACCEPT|REJECT)( |$))(?=(.* )?\d{10}( |$))[\w.:/ -]+$")
TYPICAL = {"account-id", "interface-id", "log-status", "start", "end", "action", "vpc-id", "tcp-flags"}
NEEDED = [("start",), ("srcaddr", "pkt-srcaddr"), ("dstaddr", "pkt-dstaddr"), ("protocol",)]
ADVICE = "Create a flow log whose format has that field."
DELIVERED = re.compile(r"_(\d{8}T\d{4})Z_")


@dataclass
class Aws(Source):
    """Reads AWS VPC flow logs, as text or Parquet."""

    name = "aws"
    format: str | None = None
    """The fields of logs that have a custom format and no header, such as "${srcaddr} ${dstaddr} ..."."""

    def recognises(self, file: InputFile) -> bool:
        return bool(
            find_header(file, _fits) or ANY_RECORD.match(_first_record(file)) or _parquet_header(file)
        )

    def read(self, files: Sequence[InputFile], reading: Reading) -> Iterator[pa.Table]:
        from sentinel_flows.aws.duplicates import without_duplicates
        from sentinel_flows.aws.records import to_flows

        # S3's folders go by account and region before time, and a download gives every file a new date.
        stamps = {file.path: found[1] for file in files if (found := DELIVERED.search(file.path.name))}
        ordered = sorted(files, key=lambda file: stamps.get(file.path, ""))
        tables = (to_flows(rows) for file in ordered for rows in self._rows(file, reading))
        yield from without_duplicates(tables, reading)

    def _rows(self, file: InputFile, reading: Reading) -> Iterator[Rows]:
        from sentinel_flows.aws.records import parquet_rows
        from sentinel_flows.text.lines import read_rows

        parquet = _parquet_header(file)
        header = parquet or find_header(file, _fits) or self._assumed_header(file)
        header.require(file, NEEDED, ADVICE)
        return parquet_rows(file, header, reading) if parquet else read_rows(file, header, reading)

    def _assumed_header(self, file: InputFile) -> Header:
        record, exported = EXPORT_TIME.subn("", _first_record(file))
        custom = re.findall(r"[\w-]+", self.format or "")
        if len(custom) == len(record.split()):
            names = custom
        elif DEFAULT_RECORD.match(record):
            names = DEFAULT.split()
        else:
            raise SentinelError(
                f"{file.path} is a VPC flow log with {len(record.split())} fields in a custom format, and no "
                'header. Set "aws.format" to the LogFormat that `aws ec2 describe-flow-logs` shows for it.'
            )
        return Header(("exported",) * exported + tuple(map(key, names)), " ")


def _fits(names: set[str]) -> bool:
    return bool(names & {"srcaddr", "dstaddr", "pkt-srcaddr"}) and len(names & TYPICAL) >= 2


def _first_record(file: InputFile) -> str:
    return next((" ".join(line.split()) for line in first_lines(file) if line.strip()), "")


def _parquet_header(file: InputFile) -> Header | None:
    """Parquet names its columns at its end, so the head cannot tell."""
    if not (file.head.startswith(b"PAR1") and file.path.is_file()):
        return None
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with file.path.open("rb") as stored:
            names = tuple(map(key, pq.read_schema(stored).names))
    except (pa.ArrowException, OSError):
        return None
    return Header(names, "") if _fits(set(names)) else None
