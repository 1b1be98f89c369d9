"""Which features drove a model's answer."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sentinel.kernels import Array

_ORDERS = 12
"""Each is also walked backwards, which cancels most of the sampling error."""


class Driver(NamedTuple):
    feature: str
    value: float | str | None
    usual: float | str | None

    def __str__(self) -> str:
        return f"{self.feature} is {_shown(self.value)} (usually {_shown(self.usual)})"


def _shown(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "missing"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def contributions(score: Callable[[Array], Array], row: Array, usual: Array, block: int = 4096) -> Array:
    """Each feature's Shapley share of `score(row) - score(usual)`, from the model's own answers.

    Features go from their usual value to the row's, one by one, in several orders. Changing each alone
    would find nothing where features stand in for each other, as they do in a forest. `score` gets at
    most `block` rows at a time.
    """
    shares = np.zeros(len(row))
    unusual = np.flatnonzero((row != usual) & ~(np.isnan(row) & np.isnan(usual)))
    if not len(unusual):
        return shares
    steps = len(unusual)
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(steps), (_ORDERS, 1)), axis=1)
    turns = np.concatenate([turns, steps - 1 - turns])
    scores = np.empty((len(turns), steps + 1))
    for start in range(0, scores.size, block):
        order, step = np.divmod(np.arange(start, min(start + block, scores.size)), steps + 1)
        changed = np.zeros((len(order), len(row)), bool)
        changed[:, unusual] = turns[order] < step[:, None]
        scores[order, step] = score(np.where(changed, row, usual).T)
    shares[unusual] = np.take_along_axis(np.diff(scores), turns, axis=1).mean(axis=0)
    return shares
