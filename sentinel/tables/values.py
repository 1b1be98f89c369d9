"""From cells of text to numbers, labels and categories."""

import re
import unicodedata
from collections.abc import Container, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sentinel.core.errors import SentinelError

BLANKS = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
"""What stands for a missing value in any column."""
_NO_NUMBER = BLANKS | {"-", "none", "-nan"}
_BOOLEANS = {"true": 1.0, "false": 0.0}


def _spelling(mark: str, groups: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{groups} ']\d{{3}})+)"
    return re.compile(rf"[+-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII)


_SPELLINGS = {"point": _spelling(".", ","), "comma": _spelling(",", ".")}
_IPV4 = re.compile(r"(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)(?:\.|$)){4}")
_TO_PLAIN = {"point": str.maketrans("", "", ", '"), "comma": str.maketrans(",", ".", ". '")}


def fold(text: str) -> str:
    """Without the differences that a person would not notice."""
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip().casefold()


def value_key(text: str) -> str:
    """The same for "Normal", "normal" and KDD's "normal.", and for "1" and "1.0"."""
    folded = fold(text).strip("'\0")
    return re.sub(r"^(-?\d+)\.0+$", r"\1", folded).removesuffix(".")


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(fold(text)) for pattern in _SPELLINGS.values())


def looks_numeric(text: str) -> bool:
    """A number, perhaps with a unit or in brackets."""
    return is_number(text) or bool(re.fullmatch(r"\W?[\d.,]+ ?\D{0,6}", text))


def is_gap(text: str) -> bool:
    """Whether this stands for a missing value among numbers."""
    return fold(text) in _NO_NUMBER


def as_text(value: object) -> str:
    """A cell as it was written, also where a gap in its column has turned 1 into 1.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def as_label(value: Any) -> str | None:
    """The class that a cell names, or None if it leaves the row unlabelled."""
    text = "" if pd.isna(value) else unicodedata.normalize("NFC", as_text(value))
    text = re.sub(r"^'(.*)'$", r"\1", text)  # Weka's quotes outlive a conversion to CSV
    return None if value_key(text) in BLANKS | {"-", "-1", "unknown", "unlabelled", "unlabeled"} else text


def typed(cells: dict[str, Any], keep: Container[str | None], decimal: str | None) -> dict[str, Any]:
    """Arrow columns of text, with numbers where a whole column holds them. `keep` stays text."""
    columns, spelt, plain = {}, {}, []
    for name, column in cells.items():
        column = pc.utf8_trim_whitespace(column)
        column = pc.if_else(pc.equal(column, ""), None, column)
        columns[name] = column
        if name in keep:
            continue
        if (numbers := _plain_numbers(column)) is not None:
            columns[name] = numbers
            if pa.types.is_floating(numbers.type):
                plain.append((name, column))
        elif marks := _marks(column):
            spelt[name] = column, marks
    if decimal == "comma" or any("comma" in marks for _, marks in spelt.values()):
        # Only now can 12.345 be twelve thousand.
        spelt |= {name: (column, marks) for name, column in plain if (marks := _marks(column))}
    proven = {marks[0] for _, marks in spelt.values() if len(marks) == 1}
    for name, (column, marks) in spelt.items():
        usual = decimal or (next(iter(proven)) if len(proven) == 1 else None)
        columns[name] = _spelt_numbers(name, column, marks[0] if len(marks) == 1 else usual)
    return columns


def _plain_numbers(column: Any) -> Any:
    for kind in pa.int64(), pa.float64():
        with suppress(pa.ArrowInvalid):
            column.slice(0, 200).cast(kind)  # Arrow is slow to fail on a long column
            return column.cast(kind)
    return None


def _marks(column: Any) -> list[str]:
    """The decimal marks with which every cell is a number or a gap."""

    def fitting(texts: Iterable[str]) -> list[str]:
        texts = [text for text in map(fold, texts) if text not in _NO_NUMBER and text not in _BOOLEANS]
        if texts and all(map(_IPV4.fullmatch, texts)):  # and not ten thousand million with dots in it
            return []
        return [mark for mark, pattern in _SPELLINGS.items() if all(map(pattern.fullmatch, texts))]

    present = column.drop_null()
    if not fitting(present.slice(0, 50).to_pylist()):
        return []
    return fitting(present.unique().to_pylist())


def _spelt_numbers(name: str, column: Any, mark: str | None) -> Any:
    distinct = column.unique().drop_null()
    numbers = []
    for text in map(fold, distinct.to_pylist()):
        if mark is None and "," in text:
            raise SentinelError(
                f'"{text}" in the column "{name}" could have a decimal comma or a thousands comma. '
                "Give --decimal comma or --decimal point."
            )
        plain = text.translate(_TO_PLAIN[mark or "point"])
        numbers.append(np.nan if text in _NO_NUMBER else float(_BOOLEANS.get(text, plain)))
    return pa.array(numbers, pa.float64()).take(pc.index_in(column, distinct))
