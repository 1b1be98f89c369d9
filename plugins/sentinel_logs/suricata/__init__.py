"""Suricata's EVE log."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from sentinel import InputFile, Reading, SentinelError, Source
from sentinel_logs.lines import head_lines, is_binary, json_object

if TYPE_CHECKING:
    import pyarrow as pa

EVE_NAME = re.compile(r"eve([._-].*)?\.json(\..*|-.*)?")
PROSE = {"fast.log": rb"\[\*\*\]|\A\Z", "stats.log": rb"\A-{20}", "suricata.log": rb""}
"""The files that lie beside the EVE log, with what their heads show."""


class Suricata(Source):
    """Reads the flows in Suricata's EVE log, with names from its DNS, HTTP and TLS events."""

    name = "suricata"

    def recognises(self, file: InputFile) -> bool:
        return _is_eve(file) or any(
            file.path.name.startswith(name) and re.search(sign, file.head) for name, sign in PROSE.items()
        )

    def read(self, files: Sequence[InputFile], reading: Reading) -> Iterator[pa.Table]:
        from sentinel_logs.suricata.events import read

        logs, found = [file for file in files if _is_eve(file)], False
        for table in read(logs, reading):
            found = True
            yield table
        # Only now: sentinel may append its alerts to Suricata's own file.
        for file in () if found else logs:
            _refuse_own_alerts(file)


def _is_eve(file: InputFile) -> bool:
    lines = head_lines(file)
    if not lines or is_binary(file):
        return not lines and bool(EVE_NAME.fullmatch(file.path.name))
    # The first line may have lost its start, or be a stats event that is longer than the head.
    starts = [line for line in lines[:2] if line.lstrip().startswith((b"{", b"["))]
    text = b"".join(lines)
    types = rb'"event_type"\s*:\s*"(flow|netflow|stats|engine)"'
    signed = re.search(types, text) or re.search(rb'"(flow_id|dest_ip|sentinel)"\s*:', text)
    return bool(starts and signed) and b'"event_type"' in text and b'"timestamp"' in text


def _refuse_own_alerts(file: InputFile) -> None:
    events = [event for event in map(json_object, head_lines(file)) if event]
    if events and all("sentinel" in event for event in events):
        raise SentinelError(
            f"{file.path} holds sentinel's own alerts, as `--eve` writes them, and no traffic. "
            "Give Suricata's eve.json, Zeek's logs or a capture."
        )
