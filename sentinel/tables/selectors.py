"""What each line of a labels file selects."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from ipaddress import IPv4Network, IPv6Network, ip_network

import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.tables.content import FINGERPRINT, described_row
from sentinel.tables.times import as_written
from sentinel.tables.values import as_label, fold, is_number

SELECTORS = "row", "file", "community_id", "ts", "src_ip", "dst_ip", "dst_port", "start", "end"
ABOUT = "row_fingerprint", "info_what", "info_stands_out"
"""The columns in which `sentinel label` says what a row holds."""
Network = IPv4Network | IPv6Network
_OPEN = {"src_ip", "dst_ip", "dst_port", "start", "end", "file"}
"""The selectors that match everything when they are blank."""
_DAY = 86_400
_DAY_NUMBERS = range(36_526, 73_051)
"""The years 2000 to 2099, as a spreadsheet counts days."""


@dataclass(frozen=True)
class Line:
    number: int
    label: str | None
    row: int | None
    file: str | None
    community_id: str | None
    src_ip: Network | None
    dst_ip: Network | None
    dst_port: int | None
    start: float
    end: float
    """Both are included. `ts` gives a span as short as its digits allow."""
    blank: bool
    """Its label cell is empty, and does not say "unknown" or the like."""
    skipped: bool
    """`sentinel label` asked, and got no answer."""
    fingerprint: int | None
    what: str
    stands_out: str
    """These three tell what the numbered row held, if the line does."""

    @property
    def subject(self) -> tuple[object, ...]:
        """The same for two questions about one row or connection."""
        return self.row, self.file, self.fingerprint, self.community_id, self.start

    @property
    def tied(self) -> bool:
        return bool(self.what) or self.fingerprint is not None

    @property
    def single(self) -> bool:
        """Whether it names one row or connection."""
        return bool(self.row or self.community_id)

    @property
    def timed(self) -> bool:
        return math.isfinite(self.start) or math.isfinite(self.end)

    @property
    def rank(self) -> tuple[float, ...]:
        """The highest wins: the most specific line, then the last. A blank cancels no row's own answer."""
        if self.row or (self.community_id and self.timed):
            return 2, not self.blank, self.number
        ranges = [network for network in (self.src_ip, self.dst_ip) if network and network.prefixlen]
        selectors = len(ranges) + (self.dst_port is not None) + self.timed + bool(self.file)
        narrowness = sum(network.prefixlen / network.max_prefixlen for network in ranges)
        answer = self.single and not self.blank
        return self.single, answer, selectors, narrowness, self.start - self.end, self.number


def parse_lines(cells: Mapping[int, Mapping[str, str]]) -> list[Line]:
    """From the text of each selector, by line number."""
    times = [line.get(name, "") for line in cells.values() for name in ("ts", "start", "end")]
    seconds = dict(zip(times, as_written(pd.Series(times, dtype=str), "a time column"), strict=True))
    lines = []
    for number, line in cells.items():
        try:
            if line["label"] and not any(line.get(name) or name in line.keys() & _OPEN for name in SELECTORS):
                raise ValueError("it has a label, but names no row or connection")
            lines.append(_line(number, {n: _unquoted(text) for n, text in line.items() if text}, seconds))
        except ValueError as error:
            raise SentinelError(f"line {number}: {error}.") from error
    return lines


def _line(number: int, cells: dict[str, str], seconds: dict[str, float]) -> Line:
    start, end = -math.inf, math.inf
    if "ts" in cells:
        slack = _last_digit(cells["ts"], seconds[cells["ts"]])
        start, end = seconds[cells["ts"]] - slack, seconds[cells["ts"]] + slack
    for name in cells.keys() & {"start", "end"}:
        if is_number(cells[name]) and int(seconds[cells[name]]) in _DAY_NUMBERS:
            raise ValueError(
                f"{name} {cells[name]} looks like a spreadsheet's day number. Write 2024-01-31 13:45"
            )
    if "start" in cells:
        start = seconds[cells["start"]]
    if "end" in cells:
        whole_day = not re.search(r":|\d ?[ap]\.?m\b", cells["end"], re.I) and not is_number(cells["end"])
        end = seconds[cells["end"]] + (_DAY - 1e-6 if whole_day else 0)
    if start > end:
        raise ValueError("its start is after its end. Write times on a 24-hour clock, or with AM and PM")
    row, what = _whole(cells, "row", 1, 2**62), cells.get("info_what", "")
    described = described_row(what)
    fingerprint = FINGERPRINT.fullmatch(cells.get("row_fingerprint", "").lower())
    if not row and (described or fingerprint):  # it would label the whole of its file
        raise ValueError("it describes one row, but its row is empty. Fill that in, or remove the line")
    renumbered = described not in (None, row)  # the user has typed another number, and means that row
    return Line(
        number,
        as_label(cells.get("label")),
        row,
        cells.get("file"),
        cells.get("community_id"),
        _network(cells, "src_ip"),
        _network(cells, "dst_ip"),
        _whole(cells, "dst_port", 0, 65_535),
        start,
        end,
        blank="label" not in cells,
        skipped="label" not in cells and bool(what or fingerprint) and bool(row or "community_id" in cells),
        fingerprint=int(fingerprint[1], 16) if fingerprint and not renumbered else None,
        what=what if described and not renumbered else "",
        stands_out=cells.get("info_stands_out", ""),
    )


def _unquoted(text: str) -> str:
    return re.sub(r"^'(?=[=+\-@#])", "", text)


def _last_digit(text: str, seconds: float) -> float:
    """How far off a time may be, since a spreadsheet rounds what it saves."""
    if is_number(text):
        written = Decimal(fold(text).replace(",", "."))
        step = 10.0 ** int(written.as_tuple().exponent) * (seconds / float(written) if written else 1)
    else:
        fraction = re.search(r":\d\d[.,](\d+)", text)
        step = 10.0 ** -len(fraction[1]) if fraction else 1
    return max(step, 1.5e-6)


def _whole(cells: dict[str, str], name: str, least: int, most: int) -> int | None:
    if cells.get(name, "*").lower() in ("*", "any") and (name != "row" or name not in cells):
        return None
    text = fold(cells[name])
    if re.fullmatch(r"[1-9]\d{0,2}([,. ]\d{3})+", text):  # a whole number has no decimal mark
        text = re.sub(r"\D", "", text)
    if re.fullmatch(r"\d+([.,]\d*)?(e\+?\d\d?)?", text):
        value = Decimal(text.replace(",", "."))
        if least <= value <= most and value == int(value):
            return int(value)
    bounds = f"from {least}" + (f" to {most}" if name == "dst_port" else "")
    raise ValueError(f'{name} is "{cells[name]}", not a whole number {bounds}')


def _network(cells: dict[str, str], name: str) -> Network | None:
    text = fold(cells.get(name, "*"))
    try:
        return None if text in ("*", "any") else ip_network(text.strip("[]"), strict=False)
    except ValueError:
        raise ValueError(f'{name} is "{cells[name]}", not an address or a range like 10.0.0.0/24') from None
