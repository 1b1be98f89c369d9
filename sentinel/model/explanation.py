"""Which features drove a model's answer."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from sentinel.kernels import Array

if TYPE_CHECKING:
    from sentinel.model.model import Model

_EXPLAINED_ROWS = 3
_DRIVERS = 5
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


def drivers(model: Model, rows: pd.DataFrame, label: str) -> list[Driver]:
    """See `Model.explain`."""
    rows = rows.iloc[np.unique(np.linspace(0, len(rows) - 1, min(len(rows), _EXPLAINED_ROWS), dtype=int))]
    if rows.empty:
        return []
    if label in model.classes:
        seen, shares = model.preparation, _class_shares(model, rows, model.classes.index(label))
        usuals = [list(model.usual.values())] * len(rows)
    elif model.novelty:
        seen = model.one_hot
        centres, terms = zip(*map(model.novelty.nearest, seen.transform(rows)), strict=True)
        shares, usuals = np.add.reduceat(terms, seen.layout["at"], axis=1), list(map(seen.values, centres))
    else:
        return []
    mean, columns = shares.mean(axis=0), seen.locate(rows.columns)
    found = []
    for index in np.argsort(-mean, kind="stable")[:_DRIVERS]:
        if mean[index] > max(mean.max() / 10, 1e-6):
            row = shares[:, index].argmax()
            value = rows[columns[index]].iloc[[row]].tolist()[0]
            found.append(Driver(model.features[index], None if pd.isna(value) else value, usuals[row][index]))
    return found


def _class_shares(model: Model, rows: pd.DataFrame, code: int) -> Array:
    """What each feature adds to each row's probability of a class."""
    preparation = model.preparation

    def score(raw: Array) -> Array:
        return model.scorer.predict_proba(preparation.matrix(raw))[:, code]

    ((_, raw),) = preparation.blocks(rows)
    return np.array([contributions(score, row, model.usual_row, preparation.block) for row in raw.T])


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
