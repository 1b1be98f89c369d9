"""Looks rows up among the lines that select by connection, address, port and time.

Lines of one shape use the same selectors and prefix lengths. So a row has one key for each shape, and the
work grows with the rows plus the lines, not with their product.
"""

import socket
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from sentinel.kernels import Array
from sentinel.tables.names import find
from sentinel.tables.selectors import Line
from sentinel.tables.times import epoch_seconds


class Selector(NamedTuple):
    column: str
    bits: int = 0
    """For an address: 32 or 128."""
    prefix: int = 0


def keys_of(line: Line) -> dict[Selector, Hashable]:
    """The value that the line asks of each column but the time."""
    keys: dict[Selector, Hashable] = {}
    if line.community_id:
        keys[Selector("community_id")] = line.community_id
    for name, network in ("src_ip", line.src_ip), ("dst_ip", line.dst_ip):
        if network:
            bits, prefix = network.max_prefixlen, network.prefixlen
            keys[Selector(name, bits, prefix)] = int(network.network_address) >> bits - prefix
    if line.dst_port is not None:
        keys[Selector("dst_port")] = line.dst_port
    return keys


class View:
    """The columns that lines select by, each converted once and only if a line needs it."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._rows = rows
        self._distinct: dict[str, tuple[Array, list[Hashable]]] = {}
        self._addresses: dict[str, list[tuple[int, int]]] = {}

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def times(self) -> Array:
        column = self._column("ts")
        return epoch_seconds(column, f'the column "{column.name}"')

    def keys(self, selector: Selector) -> tuple[Array, list[Hashable]]:
        """Each row's place in a list of keys, and that list."""
        name, bits, prefix = selector
        if name not in self._distinct:
            column = self._column(name)
            column = pd.to_numeric(column, errors="coerce") if name == "dst_port" else column
            codes, values = pd.factorize(column, use_na_sentinel=False)
            self._distinct[name] = codes, values.tolist()
        codes, distinct = self._distinct[name]
        if not bits:
            return codes, distinct
        if name not in self._addresses:
            self._addresses[name] = [_address(str(text)) for text in distinct]
        return codes, [n >> bits - prefix if size == bits else None for size, n in self._addresses[name]]

    def _column(self, name: str) -> pd.Series:
        if (column := find(self._rows.columns, name)) is None:
            raise KeyError(name)
        return self._rows[column]


def _address(text: str) -> tuple[int, int]:
    """Its size in bits, and its value."""
    try:
        packed = socket.inet_pton(socket.AF_INET6 if ":" in text else socket.AF_INET, text)
    except (OSError, ValueError):
        return 0, 0
    return 8 * len(packed), int.from_bytes(packed)


class Shape:
    """The lines of one shape. `indices` are their places in `lines`, in rising order: the last one wins."""

    def __init__(self, lines: Sequence[Line], indices: list[int]) -> None:
        self.first = lines[indices[0]]
        self._selectors = list(keys_of(self.first))
        self._indices = np.array(indices)
        self._starts = np.array([lines[index].start for index in indices])
        self._ends = np.array([lines[index].end for index in indices])
        self._known: list[dict[Hashable, int]] = [{} for _ in self._selectors]
        members = defaultdict(list)
        for member, index in enumerate(indices):
            pairs = zip(self._known, keys_of(lines[index]).values(), strict=True)
            members[tuple(known.setdefault(value, len(known)) for known, value in pairs)].append(member)
        self._members = {numbers: np.array(some) for numbers, some in members.items()}

    def apply(self, view: View, winners: Array, used: Array) -> None:
        """Raise each row's entry in `winners` to the last line that selects it, and mark lines as `used`."""
        times = view.times if self.first.timed else np.zeros(len(view))
        for members, rows in self._groups(view, times):
            ordered, best = times[rows], np.full(len(rows), -1)
            lows = ordered.searchsorted(self._starts[members], "left")
            highs = ordered.searchsorted(self._ends[members], "right")
            hit = np.flatnonzero(lows < highs)
            used[self._indices[members[hit]]] = True
            for one in hit if self.first.timed else hit[-1:]:
                best[lows[one] : highs[one]] = self._indices[members[one]]
            winners[rows] = np.maximum(winners[rows], best)

    def _groups(self, view: View, times: Array) -> Iterator[tuple[Array, Array]]:
        """The lines that share a key, and the rows that have it in time order."""
        numbers = np.empty((len(self._selectors), len(view)), np.intp)
        for place, (selector, known) in enumerate(zip(self._selectors, self._known, strict=True)):
            codes, keys = view.keys(selector)
            numbers[place] = np.array([known.get(value, -1) for value in keys], np.intp)[codes]
        rows = np.flatnonzero((numbers >= 0).all(axis=0))
        rows = rows[np.lexsort((times[rows], *numbers[:, rows]))]
        cuts = np.flatnonzero(np.diff(numbers[:, rows]).any(axis=0)) + 1
        for group in np.split(rows, cuts) if len(rows) else ():
            if (members := self._members.get(tuple(numbers[:, group[0]].tolist()))) is not None:
                yield members, group
