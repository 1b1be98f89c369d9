"""The starter model's labelled rows, which let a capture be learnt with few labels or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sentinel.core.findings import Verdict
from sentinel.kernels import Array
from sentinel.model import starter
from sentinel.model.classes import class_key, verdict_of
from sentinel.model.preparation import Preparation
from sentinel.training.dataset import Dataset

_COMPARED = 2000
"""Of the user's labelled rows, those that are compared with the seeds."""
_LENDERS = 20_000
_WEIGHT = 20
"""How often one of the user's rows counts where the seeds around it say otherwise."""
_STEPS = 10
_CROWD = 3
"""Senders that make a kind of traffic ordinary."""


@dataclass
class Seeds:
    rows: pd.DataFrame
    labels: Array


def seeds_for(data: Dataset, all_features: bool, seed: int) -> Seeds | None:
    """The seeds with the features to learn, or None if they share none with the data.

    These are the seeds' own features, unless `all_features` is set or the user has a class of their own,
    which may need the others. The seeds borrow those from random rows, so that they tell nothing; but
    not from rows that may be of that class, whose marks would then count as ordinary.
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
    rows, known = table[shared].reset_index(drop=True), set(map(class_key, labels.unique()))
    new = pd.Series(data.labels).isin([name for name in own if class_key(name) not in known]).to_numpy()
    if all_features or new.any():
        lenders = data.rows[data.features].iloc[_unlike(data, new, seed)]
        borrowed = lenders.sample(len(rows), replace=True, random_state=seed, ignore_index=True)
        rows = borrowed.assign(**rows)
    return Seeds(rows, labels.to_numpy(object))


def _unlike(data: Dataset, new: Array, seed: int) -> Array:
    """Rows of other senders than the `new` rows', without those that are unusually near to one."""
    others = ~np.isin(data.senders, data.senders[new])
    rng = np.random.default_rng(seed)
    rows = rng.permutation(np.flatnonzero(others if others.any() else ~new | new.all()))[:_LENDERS]
    if not new.any():
        return rows
    both = data.rows.iloc[np.append(rows, rng.permutation(np.flatnonzero(new))[:_COMPARED])]
    x = Preparation.fit(both, data.features, categorical=data.categorical).transform(both)
    distance = _nearest(x[: len(rows)], x[len(rows) :])[1]
    return np.asarray(rows[distance >= np.median(distance) / 2])


@dataclass
class Joiner:
    """Joins the prepared seeds to the user's rows, such that the user's labels win a disagreement."""

    x: Array
    y: Array
    trusted: Sequence[int]
    seed: int

    def join(self, x: Array, y: Array, senders: Array) -> tuple[Array, Array]:
        """A labelled row disagrees if its nearest seed has another class.

        It then counts many times, the seeds that can hardly be told from it go, and the unlabelled rows
        that resemble it take its label. An attack's label gets less: it takes no trusted seed away, and
        spreads to no other sender, since a mistake there would get the innocent blocked.
        """
        y, keep = y.copy(), np.ones(len(self.y), bool)
        labelled = np.random.default_rng(self.seed).permutation(np.flatnonzero(y >= 0))
        nearest, distance = _nearest(x[labelled], self.x)
        disagrees = self.y[nearest] != y[labelled]
        missed = ~np.isin(y[labelled], self.trusted) & np.isin(self.y[nearest], self.trusted)
        # An attacker also sends ordinary traffic, and an attack's first seconds look like any other's.
        ordinary = missed & (distance <= self._spacing(0.9))
        ordinary[missed] |= self._widespread(x, y, senders, labelled[missed])
        y[labelled[ordinary & np.isin(y[labelled], y[labelled[~ordinary]])]] = -1
        against = labelled[disagrees & ~ordinary][:_COMPARED]
        if len(against):
            nearest, distance = _nearest(self.x, x[against])
            keep = (self.y == y[against][nearest]) | (distance > self._spacing(0.5))
            keep |= np.isin(self.y, self.trusted) | ~np.isin(self.y, self.y[keep])  # no class may vanish
            models = np.union1d(against, labelled[~ordinary][:_COMPARED])
            rows, like = _resembling(x, np.flatnonzero(y < 0), models, self.x[keep])
            spreads = np.isin(like, against) & (
                np.isin(y[like], self.trusted) | (senders[rows] == senders[like])
            )
            y[rows[spreads]] = y[like[spreads]]
            cleared = np.concatenate([against, rows[spreads]])
            self._follow(x, y, senders, cleared[np.isin(y[cleared], self.trusted)])
            again = np.repeat(against, min(_WEIGHT, _COMPARED // len(against)) - 1)
            x, y = np.concatenate([x, x[again]]), np.append(y, y[again])
        return np.concatenate([x, self.x[keep]]), np.append(y, self.y[keep])

    def _follow(self, x: Array, y: Array, senders: Array, cleared: Array) -> None:
        """Pass a trusted label along its sender's rows in short steps, as a job's counters rise."""
        for _ in range(_STEPS):
            if not len(cleared := cleared[:_COMPARED]):
                return
            rows = np.flatnonzero((y < 0) & np.isin(senders, senders[cleared]))
            nearest, distance = _nearest(x[rows], x[cleared])
            near = (distance <= self._spacing(0.9)) & (senders[rows] == senders[cleared[nearest]])
            y[rows[near]] = y[cleared[nearest[near]]]
            cleared = rows[near]

    def _widespread(self, x: Array, y: Array, senders: Array, rows: Array) -> Array:
        """Which of these rows resemble the traffic of several senders that no label accuses."""
        accused = senders[(y >= 0) & ~np.isin(y, self.trusted)]
        models = rows[:_COMPARED]
        others, like = _resembling(x, np.flatnonzero(~np.isin(senders, accused)), models, self.x)
        crowds = pd.Series(senders[others]).groupby(like).nunique()
        common = np.isin(models, crowds.index[crowds >= _CROWD])
        return np.asarray(common[_nearest(x[rows], x[models])[0]])

    def _spacing(self, quantile: float) -> float:
        """The distance from a seed to the next."""
        return float(np.quantile(self._gaps, quantile))

    @cached_property
    def _gaps(self) -> Array:
        from sklearn.neighbors import NearestNeighbors

        return np.asarray(NearestNeighbors(n_neighbors=1).fit(np.unique(self.x, axis=0)).kneighbors()[0])


def _resembling(x: Array, rows: Array, models: Array, seeds: Array) -> tuple[Array, Array]:
    """Those of `rows` that are twice as near to one of `models` as to any seed, and to which."""
    if not len(models):
        return rows[:0], models
    nearest, distance = _nearest(x[rows], x[models])
    near = distance < _nearest(x[rows], seeds)[1] / 2
    return rows[near], models[nearest[near]]


def _nearest(x: Array, among: Array) -> tuple[Array, Array]:
    """The index of each row's nearest, and its distance."""
    from sklearn.metrics import pairwise_distances_argmin_min

    if not len(x):
        return np.empty(0, int), np.empty(0)
    nearest, distance = pairwise_distances_argmin_min(x, among)
    return nearest, distance
