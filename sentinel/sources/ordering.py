"""Puts rows that come out of order onto a clock that never steps back, in bounded memory."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from sentinel.connections.layout import SECOND
from sentinel.kernels import Array

MOST_HELD = 400_000
"""Past so many rows, the older half is let go."""
LONGEST_GAP = 5 * SECOND
"""Between rows that are replayed after a step back in time."""
MANY_LATE = 20
"""So many late rows at once show that the time itself was wrong, where a few are just long connections."""


class Sorter:
    """Holds frames, and lets their rows go by the column `by`. `tidy` may merge the sorted rows.

    A row counts as `size` rows towards the limit.
    """

    def __init__(
        self, by: str, tidy: Callable[[pd.DataFrame], pd.DataFrame] = lambda rows: rows, size: int = 1
    ) -> None:
        self.held: list[pd.DataFrame] = []
        self._by, self._tidy, self._size = by, tidy, size

    def __len__(self) -> int:
        return sum(map(len, self.held))

    def add(self, rows: pd.DataFrame) -> None:
        if len(rows):
            self.held.append(rows)

    def frame(self) -> pd.DataFrame | None:
        """All that is held."""
        return pd.concat(self.held, ignore_index=True) if self.held else None

    def overflow(self) -> pd.DataFrame | None:
        most = MOST_HELD // self._size
        return self.release(keep=most // 2) if len(self) > most else None

    def release(self, keep: int = 0) -> pd.DataFrame | None:
        """The oldest rows: all but `keep` of them."""
        if len(self) <= keep:
            return None
        rows, before, self.held = pd.concat(self.held, ignore_index=True), len(self), []
        rows = self._tidy(rows.take(np.argsort(rows[self._by].to_numpy(), kind="stable")))
        cut = len(rows) - keep * len(rows) // before
        self.add(rows.iloc[cut:])
        return rows.iloc[:cut]


class SteadyClock:
    """In microseconds. It is the rows' own time for as long as none comes too late."""

    def __init__(self, now: int = 0, newest: int = 0, skew: int = 0) -> None:
        self.now, self.newest, self.skew = now, newest, skew

    def place(self, times: Array) -> Array:
        """A place for each of the sorted `times`, though not in their order if some are late.

        Late rows must not pile up on one instant, where any traffic would look like a flood. A few are
        spread over the time that the others cover. If most are late, all are replayed at their own pace.
        """
        late = int(np.searchsorted(times, self.newest))
        if 2 * late > len(times):
            places = self.now + np.cumsum(np.minimum(np.diff(times, prepend=times[0]), LONGEST_GAP))
            if len(times) >= MANY_LATE:
                self.newest, self.skew = 0, int(places[-1] - times[-1])
        else:
            self.skew += max(0, self.now - int(times[late]) - self.skew)
            places = times + self.skew
            places[:late] = np.linspace(self.now, places[-1], late, endpoint=False)
        self.now, self.newest = int(places[-1]), max(self.newest, int(times[-1]))
        return np.asarray(places)
