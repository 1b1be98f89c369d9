"""What a row holds, in the two forms that a labels file keeps: a fingerprint, and words."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from sentinel.tables.names import find, key
from sentinel.tables.roles import is_annotation
from sentinel.tables.values import fold, is_gap

Hashes = npt.NDArray[np.uint64]
FINGERPRINT = re.compile(r"v1-([0-9a-f]{16})")
"""Labels files keep these, so the way to work one out can change only with a new version."""
_HEADING = re.compile(
    r"(?:^| )row (?P<row>\d+)(?:: (?P<src_ip>\S+)(?: port (?P<src_port>\S+))? "
    r"to (?P<dst_ip>[^\s,]+)(?: port (?P<dst_port>[^\s,]+))?)?(?=[:,]|$)"
)


def shown(value: Any) -> str:
    """A cell in words. Labels files keep these too, and are compared with what this gives."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "blank"
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if abs(float(value)) >= 1000 else f"{value:.4g}"
    return str(value)[:80]


def content(rows: pd.DataFrame, label_column: str | None) -> pd.DataFrame:
    """Without the columns that people fill in as they label."""
    return rows[[name for name in rows.columns if name != label_column and not is_annotation(name)]]


def fingerprints(rows: pd.DataFrame) -> Hashes:
    """A number for each row. Blank cells, the order of the columns and their spelling do not count."""
    total = np.zeros(len(rows), np.uint64)
    for name, column in rows.items():
        cells = _cell_hashes(column)
        total += np.where(cells == 0, cells, _mixed(cells ^ np.uint64(_text_hash(key(str(name))))))
    return total


def spelt(fingerprint: int) -> str:
    return f"v1-{fingerprint:016x}"


def _cell_hashes(column: pd.Series) -> Hashes:
    """0 for a blank."""
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_numpy(np.float64, na_value=np.nan) + 0.0  # adding turns -0.0 into 0.0
        # About nine digits, since programs that save a table again differ in the last ones.
        rounded = (numbers.view(np.uint64) + np.uint64(1 << 21)) >> np.uint64(22)
        return np.where(np.isnan(numbers), np.uint64(0), rounded + np.uint64(1))
    codes, texts = pd.factorize(column.map(str, na_action="ignore") if column.dtype == object else column)
    hashes = [0 if is_gap(text) else _text_hash(fold(text)) for text in map(str, texts)]
    return np.array([*hashes, 0], np.uint64)[codes]


def _text_hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


def _mixed(values: Hashes) -> Hashes:
    """SplitMix64's last step. pandas has it too, but does not promise to keep its hashes."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        values = (values ^ values >> np.uint64(shift)) * np.uint64(factor)
    return values ^ values >> np.uint64(31)


def described_row(what: str) -> int | None:
    """The number of the row that an `info_what` cell describes."""
    return int(heading["row"]) if (heading := _HEADING.search(what)) else None


class Descriptions:
    """Reads `info_what` and `info_stands_out` back, as the words for each of a table's columns."""

    def __init__(self, columns: Iterable[str]) -> None:
        self._exact = {name: name for name in columns}
        self._loose = {key(name): name for name in self._exact}

    def what(self, text: str) -> dict[str, str]:
        if not (heading := _HEADING.search(text)):
            return {}
        ends = {name: value for name, value in heading.groupdict().items() if value and name != "row"}
        facts = {column: value for name, value in ends.items() if (column := find(self._exact, name))}
        return facts | self._facts(text[heading.end() :])

    def stands_out(self, text: str) -> dict[str, str]:
        return self._facts(re.sub(r" \(usually [^)]*\)", "", text))

    def _facts(self, text: str) -> dict[str, str]:
        """From "rate 1.5, Fwd Bytes 40". Names and values may hold spaces, so the longest name is taken."""
        facts: dict[str, str] = {}
        for part in text.split(", "):
            cuts = [(part[: space.start()], part[space.end() :]) for space in re.finditer(" ", part)][::-1]
            found = [(self._exact[name], value) for name, value in cuts if name in self._exact] or [
                (self._loose[key(name)], value) for name, value in cuts if key(name) in self._loose
            ]
            if found:
                facts.setdefault(*found[0])
        return facts
