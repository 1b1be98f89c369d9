"""Strict conversion of a log's text, with an account of each record that fails it."""

import logging
import socket
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentinel import Reading, SentinelError
from sentinel_flows.columns import Array, flow_table
from sentinel_flows.streams import CUT
from sentinel_flows.text.header import key

log = logging.getLogger(__name__)

BLANKS = pa.array(["", "-"])
WHOLE = r"^\d{1,15}(\.0)?$"
DECIMAL = r"^\d{1,10}(\.\d*)?([eE](-\d{1,3}|\+?0?\d))?$"
GROUPED = r"^\d{1,3}([,.' \x{a0}\x{202f}]\d{3})+([.,]\d+)?$"
"""With thousands separators. Leaving those out as damage would lose just the large flows."""
OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
IPV4 = rf"^{OCTET}(\.{OCTET}){{3}}$"


def mask(answers: pa.Array) -> Array:
    return np.asarray(answers.fill_null(False))


def matches(text: pa.Array, pattern: str) -> Array:
    return mask(pc.match_substring_regex(text, pattern))


def only(text: pa.Array, where: Array) -> pa.Array:
    return pc.if_else(where, text, None)


def floats(text: pa.Array, pattern: str) -> Array:
    """NaN where the text does not fit the pattern."""
    return np.asarray(only(text, matches(text, pattern)).cast(pa.float64()))


def by_value(text: pa.Array, parse: Callable[[str], float]) -> Array:
    """Parse each distinct value once. NaN where that fails."""

    def attempt(value: str) -> float:
        try:
            return parse(value)
        except (ValueError, LookupError, OSError, OverflowError):
            return np.nan

    coded = text.dictionary_encode()
    values = np.array([*map(attempt, coded.dictionary.to_pylist()), np.nan], float)
    return np.asarray(values[np.asarray(coded.indices.fill_null(-1))])


class Rows:
    """A table of text. Methods take all the names of a column, and give unknowns if it is absent."""

    def __init__(
        self, table: pa.Table, path: Path, reading: Reading, first: bool, may_be_cut: bool = False
    ) -> None:
        """`first`: these rows start their file. `may_be_cut`: this is a last line without a line end."""
        self._table, self._path, self._reading = table, path, reading
        self._first, self._may_be_cut = first, may_be_cut
        self.kept = np.ones(len(table), bool)

    def name(self, *names: str) -> str | None:
        return next((name for name in names if key(name) in self._table.column_names), None)

    def text(self, *names: str) -> pa.Array:
        if not (name := self.name(*names)):
            return pa.nulls(len(self.kept), pa.string())
        text = pc.utf8_trim_whitespace(self._table[key(name)].combine_chunks())
        return only(text, ~mask(pc.is_in(text, BLANKS)))

    def number(self, *names: str, pattern: str = WHOLE, most: float = np.inf) -> Array:
        text = self.text(*names)
        values = floats(text, pattern)
        kind = "a plain number" if most == np.inf else f"a number from 0 to {most}"
        self.refuse(mask(text.is_valid()) & ~(values <= most), names, kind)
        return values

    def address(self, *names: str) -> pa.Array:
        """Of several columns, the first that has a value in each row."""
        text = pc.coalesce(*(self.text(name) for name in names))
        v4 = matches(text, IPV4)
        v6 = by_value(only(text, ~v4), lambda value: len(socket.inet_pton(socket.AF_INET6, value)))
        self.refuse(~v4 & np.isnan(v6), names, "an IP address")
        return text

    def drop(self, where: Array, cause: str) -> None:
        if count := int((where & self.kept).sum()):
            self._reading.skipped[cause] += count
            self.kept &= ~where

    def refuse(self, where: Array, names: tuple[str, ...], wanted: str, advice: str = "") -> None:
        """A few bad values are damage. Mostly bad ones mean another spelling, which the user must settle."""
        bad = where & self.kept
        if not bad.any():
            return
        if self._may_be_cut:
            self.drop(bad, CUT)
            return
        text = self.text(*names)
        value = text[int(bad.argmax())].as_py() or ""
        name = self.name(*names)
        fault = f'{self._path}: {value[:60]!r} in the column "{name}" is not {wanted}.'
        if (self._first and bad.sum() * 2 > len(bad)) or (bad & matches(text, GROUPED)).sum() > 1:
            raise SentinelError(f"{fault} {advice or 'Export the log again, and give it unchanged.'}")
        cause = f'with a bad "{name}"'
        if not self._reading.skipped[cause]:
            log.warning("%s Such records are left out.", fault)
        self.drop(bad, cause)

    def finish(self, columns: Mapping[str, Any]) -> pa.Table:
        extra = {name: self.text(name) for name in self._reading.keep if self.name(name)}
        return flow_table({**extra, **columns}).filter(self.kept)
