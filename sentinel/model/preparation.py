"""From named columns to the matrix of finite numbers that learners get."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.kernels import Array
from sentinel.model import kernels
from sentinel.model.manifest import Feature
from sentinel.tables.names import find, key, quoted
from sentinel.tables.values import BLANKS, as_text, is_gap, is_number, looks_numeric, value_key

MAX_CATEGORIES = 100
"""Rarer values than these count as unseen."""
_BLOCK = 4096
"""Rows prepared at a time, so that they are still in the processor's cache when they are scored."""
_CELLS = 1 << 23
"""A very wide model gets fewer rows, so that no model file can fill the memory."""


class Preparation:
    """Numbers are log-scaled and standardised; categories become one-hot columns or codes."""

    def __init__(self, features: Sequence[Feature], categories: Literal["onehot", "codes"]) -> None:
        self.features = list(features)
        self.categories = categories
        plans, self.width = [], 0
        for feature in features:
            if feature.categories is None:
                kind, size = (kernels.NUMBER_AND_GAP, 2) if feature.gaps else (kernels.NUMBER, 1)
            else:
                kind, size = (
                    (kernels.CODE, 1) if categories == "codes" else (kernels.ONE_HOT, len(feature.categories))
                )
            plans.append(
                (kind, self.width, size, feature.fill, feature.most, feature.mean, 1 / feature.spread)
            )
            self.width += size
        one_hot_width = sum(len(feature.categories or ()) or 2 for feature in features)
        self.block = max(1, min(_BLOCK, _CELLS // one_hot_width))
        self.layout = np.array(plans, kernels.LAYOUT)
        self._codes = [{value: code for code, value in enumerate(f.categories or ())} for f in features]

    @classmethod
    def fit(
        cls,
        rows: pd.DataFrame,
        names: Sequence[str],
        categories: Literal["onehot", "codes"] = "onehot",
        categorical: Collection[str] = (),
    ) -> Preparation:
        return cls(describe(rows, names, categorical), categories)

    @property
    def categorical(self) -> tuple[int, ...]:
        """The matrix's columns that hold codes."""
        return tuple(map(int, self.layout["at"][self.layout["kind"] == kernels.CODE]))

    def transform(self, rows: pd.DataFrame) -> Array:
        x = np.empty((len(rows), self.width), np.float32)
        for place, raw in self.blocks(rows):
            x[place] = self.matrix(raw)
        return x

    def blocks(self, rows: pd.DataFrame) -> Iterator[tuple[slice, Array]]:
        """Stretches of rows as unscaled values and category codes, with a row for each feature."""
        columns = [self._values(rows[name], index) for index, name in enumerate(self.locate(rows.columns))]
        for start in range(0, len(rows), self.block):
            place = slice(start, start + self.block)
            yield place, np.array([column[place] for column in columns], np.float64)

    def matrix(self, raw: Array) -> Array:
        x = np.zeros((raw.shape[1], self.width), np.float32)
        kernels.prepare(np.ascontiguousarray(raw), self.layout, kernels.LOGS, x)
        return x

    def values(self, row: Array) -> list[float | str | None]:
        """Each feature's value at a point of a one-hot matrix. Of categories, the likeliest."""
        values: list[float | str | None] = []
        for feature, part in zip(self.features, np.split(row, self.layout["at"][1:]), strict=True):
            if feature.categories:
                values.append(feature.categories[part.argmax()] or None)
            else:
                log = min(max(float(part[0]) * feature.spread + feature.mean, -700), 700)
                values.append(round(math.copysign(math.expm1(abs(log)), log), 4))
        return values

    def fingerprints(self, rows: pd.DataFrame) -> Array:
        """Equal for rows whose features are equal. Model files store them, so this must never change."""
        prints = np.zeros(len(rows), np.uint64)
        for place, raw in self.blocks(rows):
            with np.errstate(over="ignore"):
                bits = np.where(np.isnan(raw), -1e-30, raw + 0.0).astype(np.float32).view(np.uint32)
            for values in bits:
                mixed = (prints[place] ^ values) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
                prints[place] = mixed ^ (mixed >> np.uint64(32))
        return prints

    def locate(self, columns: Collection[Any]) -> list[str]:
        """The column that holds each feature."""
        names = [f.name if f.name in columns else find(columns, f.name) for f in self.features]
        if missing := [f.name for f, name in zip(self.features, names, strict=True) if name is None]:
            raise SentinelError(
                f"The model needs the feature{'s' * (len(missing) > 1)} {quoted(missing)}, which the input "
                "lacks. Give it the kind of data that it was trained on, or train another: sentinel train"
            )
        return [name for name in names if name is not None]

    def _values(self, column: pd.Series, index: int) -> Array:
        if self.features[index].categories is None:
            return _numbers(column)
        known = self._codes[index]
        codes, values = _distinct(column)
        return np.array([known.get(value, len(known)) for value in values], np.int32)[codes]


def describe(rows: pd.DataFrame, names: Sequence[str], categorical: Collection[str]) -> list[Feature]:
    return [_describe(rows[name], name in categorical) for name in names]


def _distinct(column: pd.Series) -> tuple[Array, list[str]]:
    """Codes into a list of categories, whose last is the one for missing values."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.array.codes, column.dtype.categories
    else:
        codes, values = pd.factorize(column)
    # In Zeek's history, a letter's case tells who sent the packet.
    spelling = str if key(str(column.name)) == "history" else value_key
    texts = (spelling(as_text(value)) for value in values.tolist())
    return codes, [*("" if text in BLANKS else text for text in texts), ""]


def _numbers(column: pd.Series) -> Array:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()
    if pd.api.types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(np.float64, na_value=np.nan)
    flawed = [
        (position, text)
        for position in np.flatnonzero(np.isnan(numbers) & column.notna().to_numpy())
        if not is_gap(text := str(column.iloc[position]))
    ]
    if flawed:
        position, text = next((flaw for flaw in flawed if not is_number(flaw[1])), flawed[0])
        raise SentinelError(
            f'The column "{column.name}" holds numbers, but row {position + 1} has "{text[:60]}". Correct or '
            "empty that cell, or train with the column under --ignore or --categorical."
        )
    return numbers


def _describe(column: pd.Series, categorical: bool) -> Feature:
    name = str(column.name)
    if categorical or not (pd.api.types.is_numeric_dtype(column) or column.dtype.kind == "m"):
        codes, values = _distinct(column)
        counts: Counter[str] = Counter()
        for value, count in zip(values, np.bincount(codes % len(values), minlength=len(values)), strict=True):
            counts[value] += int(count)
        if categorical or isinstance(column.dtype, pd.CategoricalDtype) or not _mostly_numbers(+counts):
            commonest = sorted(+counts, key=lambda value: (-counts[value], value))[:MAX_CATEGORIES]
            return Feature(name=name, categories=sorted(commonest))
    numbers = _numbers(column).astype(np.float64)
    finite = numbers[np.isfinite(numbers)]
    if not len(finite):
        finite = np.zeros(1)
    logs = np.copysign(np.log1p(np.abs(finite)), finite)
    return Feature(
        name=name,
        fill=float(np.quantile(finite, 0.5, method="lower")),
        gaps=bool(np.isnan(numbers).any()),
        most=min(float(np.abs(finite).max()), 1e300) * 2 + 1,
        mean=float(logs.mean()),
        spread=spread if (spread := float(logs.std())) > 1e-12 else 1.0,
    )


def _mostly_numbers(counts: Counter[str]) -> bool:
    """Numbers with a stray word, as against categories of which some are numbers: 2, 3, 4, 5more."""
    present = {value: count for value, count in counts.items() if not is_gap(value)}
    total = sum(present.values())
    words = [count for value, count in present.items() if not is_number(value)]
    if sum(count for value, count in present.items() if looks_numeric(value)) <= total / 2:
        return False
    return len(present) > 12 or sum(words) < max(2, total / 20)
