"""Cuts a feature's values into bins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sentinel.kernels import Array
from sentinel_learners.errors import require


class Bins(NamedTuple):
    of_row: Array
    lowest: Array
    highest: Array


def binned(x: Array, limit: int, categorical: Sequence[int]) -> list[Bins]:
    """Each column's bins, in rising order: one for each category, and at most `limit` for a number.

    Bins hold equally many distinct values, so neither a feature's scale nor copies of rows move them.
    """
    require(limit >= 2, "bins", limit, "2 or more")
    expected = f"a list of column numbers below {x.shape[1]}"
    require(set(categorical) <= set(range(x.shape[1])), "categorical", categorical, expected)
    require(not (x[:, list(categorical)] % 1).any(), "categorical", categorical, "columns of whole numbers")
    return [_cut(column, len(x) if index in categorical else limit) for index, column in enumerate(x.T)]


def _cut(column: Array, limit: int) -> Bins:
    ranks, values = pd.factorize(column, sort=True)
    count = min(limit, len(values))
    of_value = (np.arange(len(values)) * count // len(values)).astype(np.int32)
    starts = np.searchsorted(of_value, np.arange(count + 1))
    return Bins(of_value[ranks], values[starts[:-1]].astype(float), values[starts[1:] - 1].astype(float))
