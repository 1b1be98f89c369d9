"""Times on a 12-hour clock that lack their AM and PM."""

import re

import numpy as np
import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.kernels import Array

_HOUR, _DAY = 3600, 86_400
_BARE_TIME = re.compile(r"(.*[\sT])(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?\s*)")
"""After a date, and with no zone, AM or PM."""
_SOON = 600
"""So few seconds between a day's last time, before 13:00, and its first, from 1:00, are hardly chance."""


def refuse_twelve_hours(values: pd.Series, seconds: Array, what: str) -> None:
    """Stop if the times show that 1:00 comes after 12:59. They cannot tell noon from midnight."""
    known = np.flatnonzero(np.isfinite(seconds))
    days, times = np.divmod(seconds[known], _DAY)
    if not len(known) or times.min() < _HOUR or times.max() >= 13 * _HOUR:
        return
    if not all(isinstance(text, str) and _BARE_TIME.fullmatch(text) for text in values.iloc[known].unique()):
        return
    for day in pd.Series(days).groupby(days).indices.values():
        if _wraps(times[day]):
            late, early = (values.iloc[known[day][pick(times[day])]] for pick in (np.argmax, np.argmin))
            raise SentinelError(
                f'"{early}" seems to follow "{late}" in {what}: a 12-hour clock with no AM or PM. Give '
                "--day-starts HOUR, such as 7 if all lie between 7:00 and 18:59. If the clock has 24 hours, "
                "add a zone to the times."
            )


def _wraps(times: Array) -> bool:
    """Whether one day's times, in the table's order, run on better through 13:00 = 1:00 than as written."""
    ordered, steps = np.sort(times), np.diff(times)
    if not len(steps):
        return False
    gaps, across = np.diff(ordered), ordered[0] + 12 * _HOUR - ordered[-1]
    newest_first = (steps <= 0).all()
    if across <= _SOON:
        return bool(gaps.max() >= _HOUR or not (newest_first or (steps >= 0).all()))
    late = times > ordered[gaps.argmax()]
    late_ones_come_first = late[: late.sum()].all()
    return bool(gaps.max() > across and late_ones_come_first and not newest_first)


def on_24_hours(values: pd.Series, first_hour: int) -> pd.Series:
    """The times, each moved into the twelve hours that begin with `first_hour` of its date."""

    def rewritten(text: object) -> object:
        if not (isinstance(text, str) and (time := _BARE_TIME.fullmatch(text)) and 1 <= int(time[2]) <= 12):
            return text
        return f"{time[1]}{(first_hour + (int(time[2]) - first_hour) % 12) % 24:02}{time[3]}"

    return values.map({text: rewritten(text) for text in values.dropna().unique()})
