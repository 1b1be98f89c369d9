"""A table of telemetry, whose columns are found however they are spelt."""

from __future__ import annotations

import functools
import math
import re
import unicodedata
from collections.abc import Collection
from typing import TYPE_CHECKING

from sentinel import SentinelError

if TYPE_CHECKING:
    import pandas as pd

_SYNONYMS = {
    "bandwith": "bandwidth",  # these two are misspelt in the UCI file, and put right in some copies
    "pcaket": "packet",
    "utilized": "utilised",
    "avg": "average",
    "usage": "use",
}
_UNITS = {"%": 100, "ms": 1e3, "us": 1e6, "\N{MICRO SIGN}s": 1e6, "kb": 1e-3, "mb": 1e-6}
NODE = "node", "node id"
PERIOD = "period", "iteration", "interval", "ts", "timestamp", "time", "datetime"


@functools.lru_cache(maxsize=4096)
def key(name: object) -> str:
    """Without case, punctuation and a unit in brackets."""
    folded = re.sub(r"[(\[].*[)\]]|[\W_]", "", unicodedata.normalize("NFKC", str(name)).casefold())
    for written, meant in _SYNONYMS.items():
        folded = folded.replace(written, meant)
    return folded


def find(columns: Collection[str], *names: str) -> list[str]:
    """The columns that have the earliest of these names."""
    matches = ([column for column in columns if key(column) == key(name)] for name in names)
    return next(filter(None, matches), [])


class Sheet:
    def __init__(self, rows: pd.DataFrame) -> None:
        self._rows = rows

    def nodes(self) -> pd.Series:
        cells = self._column(*NODE)
        # Where a spreadsheet or pandas has saved node 3 as 3.0, it is still node 3.
        names = cells.astype("str").str.strip().str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
        self._refuse(cells, names.isna() | names.eq(""), "Every row must name its node.")
        return names

    def periods(self) -> pd.Series | float:
        return self._column(*PERIOD) if find(list(self._rows.columns), *PERIOD) else math.nan

    def numbers(self, *names: str, most: float = math.inf) -> pd.Series:
        """Blank cells are NaN. "15%" is 0.15, and so is 15 under a heading that ends in "(%)"."""
        import pandas as pd

        values = cells = self._column(*names)
        unit = re.search(r"[(\[](.*)[)\]]", str(cells.name).lower())
        scale = _UNITS.get(unit[1] if unit else "", 1)
        if not pd.api.types.is_numeric_dtype(cells):
            text = cells.astype("str").str.strip()
            percent = text.str.endswith("%")
            text = text.mask(percent, text.str.removesuffix("%").str.replace(",", "."))
            values = pd.to_numeric(text, errors="coerce") / (1 if scale == 100 else 1 + 99 * percent)
            wrong = values.isna() & text.notna() & text.ne("")
            # One word in a column leaves the numbers with commas unread too: it is the word that is wrong.
            words = wrong & ~text.str.fullmatch(r"[\d.,' ]+")
            self._refuse(cells, words if words.any() else wrong, "Write a number, or leave the cell blank.")
        values = values.astype(float) / scale
        limits = "a share from 0 to 1, or a percentage with its sign" if most == 1 else "a number from 0 up"
        self._refuse(cells, values.lt(0) | values.gt(most) | values.eq(math.inf), f"It must be {limits}.")
        return values

    def _column(self, *names: str) -> pd.Series:
        found = find(list(self._rows.columns), *names)
        if len(found) > 1:
            raise SentinelError(f'The columns "{found[0]}" and "{found[1]}" are both "{names[0]}". Keep one.')
        if not found:
            raise SentinelError(f'This looks like OBS telemetry, but it has no column "{names[0]}". Add it.')
        return self._rows[found[0]]

    def _refuse(self, cells: pd.Series, wrong: pd.Series, advice: str) -> None:
        if wrong.any():
            row = int(wrong.to_numpy().argmax())
            value = "nothing" if cells.isna().iloc[row] else f'"{str(cells.iloc[row])[:40]}"'
            raise SentinelError(f'Row {row + 1} of the telemetry has {value} for "{cells.name}". {advice}')
