"""Suricata's EVE log."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sentinel import InputFile, Reading, SentinelError, Source
from sentinel_logs.lines import head_lines, is_binary, json_object
from sentinel_logs.rotation import COMPRESSED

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

    def follows(self, target: str) -> bool:
        path = _eve_in(target)
        if not path.exists():  # between a rotation and the next event
            return bool(EVE_NAME.fullmatch(path.name)) and any(path.parent.glob(glob.escape(path.name) + "*"))
        return path.is_file() and path.suffix not in COMPRESSED and _is_eve(InputFile.at(path))

    def follow(self, target: str, place: Any, reading: Reading) -> Iterator[tuple[pa.Table | None, Any]]:
        from sentinel_logs.suricata.live import follow

        path = _eve_in(target)
        if place is None and path.exists():
            _refuse_own_alerts(InputFile.at(path))
        return follow(path, place, reading)


def _eve_in(target: str) -> Path:
    return Path(target, "eve.json") if Path(target).is_dir() else Path(target)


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
