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


def drivers(model: Model, rows: pd.DataFrame, label: str, groups: list[Array]) -> list[list[Driver]]:
    """See `Model.explain_groups`. No group is empty."""
    groups = [
        group if len(group) <= _EXPLAINED_ROWS else group[[0, (len(group) - 1) // 2, -1]] for group in groups
    ]
    rows, sizes = rows.take(np.concatenate(groups)), np.array([len(group) for group in groups])
    if label in model.classes:
        seen, shares = model.preparation, _class_shares(model, rows, model.classes.index(label))
        usuals = [list(model.usual.values())] * len(rows)
    elif model.novelty:
        seen = model.one_hot
        centres, terms = zip(*map(model.novelty.nearest, seen.transform(rows)), strict=True)
        kinds, kind = np.unique(centres, axis=0, return_inverse=True)
        described = list(map(seen.values, kinds))
        shares, usuals = np.add.reduceat(terms, seen.layout["at"], axis=1), [described[k] for k in kind.flat]
    else:
        return [[] for _ in groups]
    starts, columns = np.cumsum(sizes) - sizes, seen.locate(rows.columns)
    means = np.add.reduceat(shares, starts) / sizes[:, None]
    strongest = np.argsort(-means, axis=1, kind="stable")[:, :_DRIVERS]
    least = np.maximum(means.max(axis=1, keepdims=True) / 10, 1e-6)
    group, place = np.nonzero(np.take_along_axis(means, strongest, axis=1) > least)
    feature = strongest[group, place]
    # A feature is quoted from the row in which it counted most.
    candidates = starts[group, None] + np.minimum(np.arange(_EXPLAINED_ROWS), sizes[group, None] - 1)
    quoted = starts[group] + shares[candidates, feature[:, None]].argmax(axis=1)
    values = {index: rows[columns[index]].tolist() for index in set(feature.tolist())}
    found: list[list[Driver]] = [[] for _ in groups]
    for number, index, row in zip(group.tolist(), feature.tolist(), quoted.tolist(), strict=True):
        value = values[index][row]
        found[number].append(
            Driver(model.features[index], None if pd.isna(value) else value, usuals[row][index])
        )
    return found


def _class_shares(model: Model, rows: pd.DataFrame, code: int) -> Array:
    """What each feature adds to each row's probability of a class."""
    preparation = model.preparation

    def score(raw: Array) -> Array:
        return model.scorer.predict_proba(preparation.matrix(raw))[:, code]

    raw = np.ascontiguousarray(np.concatenate([block.T for _, block in preparation.blocks(rows)]))
    _, distinct, copy_of = np.unique(
        raw.view(f"V{raw[0].nbytes}").ravel(), return_index=True, return_inverse=True
    )
    shares = contributions(score, raw[distinct], model.usual_row, preparation.block)
    # A matrix product's last digits depend on how many rows it has, and must not decide a tie.
    return np.asarray(shares.round(9)[copy_of])


def contributions(score: Callable[[Array], Array], rows: Array, usual: Array, block: int = 4096) -> Array:
    """Each feature's Shapley share of `score(row) - score(usual)` in each row, from the model's own answers.

    Features go from their usual value to the row's, one by one, in several orders. Changing each alone
    would find nothing where features stand in for each other, as they do in a forest. `score` gets at
    most `block` rows at a time, as columns.
    """
    shares = np.zeros(rows.shape)
    unusual = (rows != usual) & ~(np.isnan(rows) & np.isnan(usual))
    counts = unusual.sum(axis=1)
    for steps in np.unique(counts[counts > 0]).tolist():
        alike = np.flatnonzero(counts == steps)
        features = np.nonzero(unusual[alike])[1].reshape(-1, steps)
        turns = np.random.default_rng(0).permuted(np.tile(np.arange(steps), (_ORDERS, 1)), axis=1)
        turns = np.concatenate([turns, steps - 1 - turns])
        scores = np.empty((len(alike), len(turns), steps + 1))
        for start in range(0, scores.size, block):
            at = np.arange(start, min(start + block, scores.size))
            row, order, step = np.unravel_index(at, scores.shape)
            changed = np.zeros((len(at), len(usual)), bool)
            np.put_along_axis(changed, features[row], turns[order] < step[:, None], axis=1)
            scores[row, order, step] = score(np.where(changed, rows[alike[row]], usual).T)
        shares[alike[:, None], features] = np.take_along_axis(np.diff(scores), turns[None], axis=2).mean(
            axis=1
        )
    return shares
