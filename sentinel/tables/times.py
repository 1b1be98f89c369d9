"""Times as people and tools write them."""

import re
from datetime import UTC, datetime

import numpy as np
import numpy.typing as npt
import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.tables.clock import refuse_twelve_hours

_DAY_AND_MONTH = re.compile(r"(\d\d?)[/-](\d\d?)[/-]\d{2,4}\b")
_DOTTED = re.compile(r"\d\d?\.\d\d?\.\d{2,4}\b")
_MILLISECONDS = 1e11
"""As seconds, this is the year 5138."""


def epoch_seconds(values: pd.Series, what: str) -> npt.NDArray[np.float64]:
    """A table's column as seconds since 1970, NaN where blank. A time with no zone is UTC.

    `what` names the values in errors.
    """
    seconds = as_written(values, what)
    if pd.api.types.is_string_dtype(values.dtype):
        refuse_twelve_hours(values, seconds, what)
    return seconds


def as_written(values: pd.Series, what: str) -> npt.NDArray[np.float64]:
    """As `epoch_seconds`, for times whose order and spread say nothing about their clock."""
    if pd.api.types.is_numeric_dtype(values):
        seconds = values.to_numpy(np.float64, na_value=np.nan, copy=True)
        for _ in "milli", "micro", "nano":
            seconds[np.abs(seconds) > _MILLISECONDS] /= 1000
        if (beyond := np.abs(seconds) > _MILLISECONDS).any():
            raise SentinelError(f"{values[beyond].iloc[0]} in {what} is not a time. Correct or empty it.")
        return seconds
    codes, distinct = pd.factorize(values)
    texts = pd.Series([str(value).strip() for value in distinct], dtype=str)
    numbers = pd.to_numeric(texts.str.replace(r"^(\d+),(\d+)$", r"\1.\2", regex=True), errors="coerce")
    seconds = as_written(numbers.astype(float), what)
    written = (numbers.isna() & (texts != "")).to_numpy()
    dates = pd.to_datetime(texts[written], format="ISO8601", utc=True, errors="coerce")
    seconds[written] = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    rest = np.flatnonzero(written & np.isnan(seconds))
    day_first = _day_first(list(texts[rest]), what)
    seconds[rest] = [_parsed(text, day_first, what) for text in texts[rest]]
    return np.append(seconds, np.nan)[codes]


def _day_first(texts: list[str], what: str) -> bool:
    """Whether 03/04/2024 is in April, as the other dates show."""
    dates = [(int(m[1]), int(m[2]), text) for text in texts if (m := _DAY_AND_MONTH.match(text))]
    orders = {first > 12 for first, second, _ in dates if max(first, second) > 12}
    unclear = [text for first, second, text in dates if first != second]
    if unclear and len(orders) != 1:
        raise SentinelError(
            f'"{unclear[0]}" in {what} could have the day or the month first. '
            "Write dates like 2024-01-31 13:45:00."
        )
    return True in orders


def _parsed(text: str, day_first: bool, what: str) -> float:
    from dateutil import parser  # type: ignore[import-untyped]

    first = bool(_DOTTED.match(text) or (day_first and _DAY_AND_MONTH.match(text)))
    try:
        # Two defaults show a missing date; a zone's name is refused, for CST is three different zones.
        one, other = (
            parser.parse(text, default=datetime(n, n, n, tzinfo=UTC), dayfirst=first, tzinfos=_zone)
            for n in (1, 2)
        )
        if one == other:
            return float(one.timestamp())
    except (ValueError, OverflowError):
        pass
    raise SentinelError(
        f'"{text}" in {what} is not a date and time. Write it like 2024-01-31 13:45:00+01:00.'
    )


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError(name)
    return offset or 0
