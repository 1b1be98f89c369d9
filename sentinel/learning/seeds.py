"""The starter model's labelled rows, which let a capture be learnt with few labels or none."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sentinel import starter
from sentinel.findings import Verdict
from sentinel.kernels import Array
from sentinel.learning.classes import class_key, verdict_of
from sentinel.learning.dataset import Dataset

_COMPARED = 2000
"""Of the user's labelled rows, those that are compared with the seeds."""
_WEIGHT = 20
"""How often one of the user's rows counts where the seeds around it say otherwise."""


@dataclass
class Seeds:
    rows: pd.DataFrame
    labels: Array


def seeds_for(data: Dataset, all_features: bool, seed: int) -> Seeds | None:
    """The seeds with the features to learn, or None if they share none with the data.

    These are the seeds' own features, unless `all_features` is set or the user has a class of their own,
    which may need the others. The seeds borrow those from random rows, so that they tell nothing.
    """
    table = pd.read_parquet(starter.SEEDS)
    shared = [name for name in data.features if name in table]
    if not shared:
        return None
    if not data.snapshots:
        table = table[table["event"] == "end"]
    labels = table["label"].astype(str)
    own = pd.Series(data.labels).dropna().value_counts().index
    if trusted := [name for name in own if verdict_of(name) == Verdict.TRUSTED]:
        labels = labels.mask(labels.map(verdict_of) == Verdict.TRUSTED, trusted[0])
    spelling = {class_key(name): name for name in reversed(own)}
    labels = labels.map(lambda name: spelling.get(class_key(name), name))
    rows = table[shared].reset_index(drop=True)
    if all_features or not set(spelling.values()) <= set(labels):
        borrowed = data.rows[data.features].sample(
            len(rows), replace=True, random_state=seed, ignore_index=True
        )
        rows = borrowed.assign(**rows)
    return Seeds(rows, labels.to_numpy(object))


def joined(x: Array, y: Array, seed_x: Array, seed_y: Array, seed: int) -> tuple[Array, Array]:
    """The user's rows and the seeds, such that the user's labels win a disagreement.

    A labelled row disagrees if its nearest seed has another class. It then counts many times, the seeds
    that can hardly be told from it go, and the unlabelled rows that resemble it take its label.
    """
    from sklearn.metrics import pairwise_distances_argmin_min as nearest

    labelled = np.random.default_rng(seed).permutation(np.flatnonzero(y >= 0))[:_COMPARED]
    against = labelled[seed_y[nearest(x[labelled], seed_x)[0]] != y[labelled]] if len(labelled) else labelled
    if len(against):
        y = y.copy()
        to_row, from_row = nearest(seed_x, x[against])
        keep = (seed_y == y[against][to_row]) | (from_row > _spacing(seed_x))
        for label in np.setdiff1d(seed_y, [*seed_y[keep], *y]):  # no class may vanish
            keep |= seed_y == label
        seed_x, seed_y = seed_x[keep], seed_y[keep]
        if len(unlabelled := np.flatnonzero(y < 0)) and len(seed_x):
            to_row, from_row = nearest(x[unlabelled], x[labelled])
            alike = np.isin(labelled[to_row], against) & (from_row < nearest(x[unlabelled], seed_x)[1] / 2)
            y[unlabelled[alike]] = y[labelled[to_row[alike]]]
        again = np.repeat(against, min(_WEIGHT, _COMPARED // len(against)) - 1)
        x, y = np.concatenate([x, x[again]]), np.append(y, y[again])
    return np.concatenate([x, seed_x]), np.append(y, seed_y)


def _spacing(x: Array) -> float:
    """The usual distance from a seed to the next."""
    from sklearn.neighbors import NearestNeighbors

    return float(np.median(NearestNeighbors(n_neighbors=1).fit(np.unique(x, axis=0)).kneighbors()[0]))
