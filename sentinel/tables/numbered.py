"""Finds the rows that `row` lines mean, in a table that may have been sorted or edited since."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from sentinel.core.text import printable
from sentinel.kernels import Array
from sentinel.tables.content import Descriptions, Hashes, fingerprints, shown
from sentinel.tables.roles import looks_like_time
from sentinel.tables.selectors import Line
from sentinel.tables.values import fold

_NONE = np.empty(0, np.intp)


@dataclass
class Located:
    """Lines are known by their keys in what `locate` was given."""

    places: dict[int, int] = field(default_factory=dict)
    """The position of each line's row."""
    moved: bool = False
    """Some row is not where its number says, so no number can be relied on."""
    gone: list[int] = field(default_factory=list)
    unclear: list[int] = field(default_factory=list)
    """Lines that fit several rows which differ."""


def locate(lines: Mapping[int, Line], rows: pd.DataFrame, first: int) -> Located:
    """For lines that tell what their row holds. `first` is the number of the first of `rows`."""
    numbered = {index: (line.row or 0) - first for index, line in lines.items()}
    inside = {index: place for index, place in numbered.items() if 0 <= place < len(rows)}
    # Usually nothing has moved, and the numbered rows are all that must be looked at.
    few, table, result = _Rows(rows.take(list(inside.values()))), _Rows(rows), Located()
    among_few = {index: position for position, index in enumerate(inside)}

    for index, line in lines.items():
        if line.fingerprint is None:
            continue
        if index in inside and int(few.fingerprints[among_few[index]]) == line.fingerprint:
            result.places[index] = inside[index]
        elif line.fingerprint in table.by_fingerprint:
            result.places[index], result.moved = table.by_fingerprint[line.fingerprint], True

    # If no fingerprint fits, columns were added or rewritten. If some do, the others' rows were changed.
    fingerprints_hold = bool(result.places)
    reader = Descriptions(rows.columns)
    facts = {index: reader.what(line.what) for index, line in lines.items() if index not in result.places}

    def in_place(index: int) -> bool:
        return index in inside and few.fits(among_few[index], facts[index])

    if not all(map(in_place, facts)):
        _drop_respelt_times(list(facts.values()), table)
    stayed = set(filter(in_place, facts))
    sought = {index for index in facts if lines[index].fingerprint is None or not fingerprints_hold}
    result.moved |= any(len(table.fitting(facts[index])) for index in sought - stayed)
    for index in facts:
        if index in stayed and not result.moved:
            result.places[index] = inside[index]
        elif index not in sought or not len(found := table.fitting(facts[index])):
            result.gone.append(index)
        else:
            if len(found) > 1:
                closer = table.fitting(reader.stands_out(lines[index].stands_out) | facts[index])
                found = closer if len(closer) else found
            if len(found) > 1 and (table.fingerprints[found] != table.fingerprints[found[0]]).any():
                result.unclear.append(index)
            else:
                result.places[index] = numbered[index] if numbered[index] in found else int(found[0])
    return result


def _drop_respelt_times(facts: list[dict[str, str]], table: "_Rows") -> None:
    """A spreadsheet saves times in its own way, so a column in which no line's time is found is left out."""
    times = [(name, text) for one in facts for name, text in one.items() if looks_like_time(text)]
    kept = {name for name, text in times if len(table.fitting({name: text}))}
    for name in {name for name, _ in times} - kept:
        for one in facts:
            one.pop(name, None)


class _Words:
    """One column in words, and the rows that have each."""

    def __init__(self, column: pd.Series) -> None:
        if column.dtype == object:  # lists cannot be counted
            column = column.map(shown)
        codes, values = pd.factorize(column, use_na_sentinel=False)
        texts = [_comparable(printable(shown(value))) for value in values.tolist()]
        merged, words = pd.factorize(np.array(texts, object))
        self.codes: Array = merged[codes]
        self._code_of = {word: code for code, word in enumerate(words)}
        self._order = np.argsort(self.codes, kind="stable")
        self._bounds = np.searchsorted(self.codes[self._order], np.arange(len(words) + 1))

    def code(self, text: str) -> int:
        return self._code_of.get(_comparable(text), -1)

    def rows(self, text: str) -> Array:
        code = self.code(text)
        return self._order[self._bounds[code] : self._bounds[code + 1]] if code >= 0 else _NONE


def _comparable(text: str) -> str:
    """A description is cut at its commas, and so is each value in it."""
    return fold(text.partition(", ")[0])


class _Rows:
    """Each column is converted once, and only if a line needs it."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._rows = rows
        self._columns: dict[str, _Words] = {}

    @cached_property
    def fingerprints(self) -> Hashes:
        return fingerprints(self._rows)

    @cached_property
    def by_fingerprint(self) -> dict[int, int]:
        """Of identical rows, the first."""
        distinct, places = np.unique(self.fingerprints, return_index=True)
        return dict(zip(distinct.tolist(), places.tolist(), strict=True))

    def fits(self, place: int, facts: dict[str, str]) -> bool:
        return bool(facts) and all(
            self._words(name).codes[place] == self._words(name).code(text) for name, text in facts.items()
        )

    def fitting(self, facts: dict[str, str]) -> Array:
        found = min((self._words(name).rows(text) for name, text in facts.items()), key=len, default=_NONE)
        for name, text in facts.items():
            found = found[self._words(name).codes[found] == self._words(name).code(text)]
        return found

    def _words(self, name: str) -> _Words:
        if name not in self._columns:
            self._columns[name] = _Words(self._rows[name])
        return self._columns[name]
