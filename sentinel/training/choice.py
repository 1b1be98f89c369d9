"""Chooses the rows whose labels would teach most.

Every choice is a cover: take the row that most shortens the way from the other rows to their nearest
labelled one. With no labels all rows count alike. Later each counts by how much a model doubts it.
"""

import heapq
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin_min

from sentinel.host.contracts import Learner, Training
from sentinel.kernels import Array
from sentinel.training import fitting

_CANDIDATES = 2500
_LEARNER_ROWS = 15_000
_LIKE = 1.5
"""Rows closer than this, in the features' spreads, are alike."""
_EXPLORING = 0.25
"""The share of the questions that look for what the learner has missed altogether."""


class Why(StrEnum):
    ALARM = "the model in use flags it"
    DOUBT = "it lies between two classes"
    UNEXPLORED = "few rows like it have a label"


@dataclass(frozen=True)
class Choice:
    row: int
    why: Why
    guess: int | None
    """The likeliest class, once two classes have labels."""


class Chooser:
    """Chooses among the distinct rows of the prepared matrix `x`.

    Each row stands for `copies` rows. Those with one number in `units` get one answer between them, as the
    snapshots of a connection do.
    """

    def __init__(self, x: Array, copies: Array, units: Array, learner: Learner, seed: int) -> None:
        self._x, self._copies, self._units, self._learner, self._seed = x, copies, units, learner, seed
        # The floor keeps a rare value from lying further out than any common difference.
        spread = np.maximum(x.std(axis=0), 0.15 * np.ptp(x, axis=0))
        self._centre, self._spread = x.mean(axis=0), np.where(spread > 0, spread, 1)
        self.scaled = self.scale(x)
        self._lengths = np.einsum("ij,ij->i", self.scaled, self.scaled)

    def scale(self, x: Array) -> Array:
        scaled: Array = (x - self._centre) / self._spread
        return scaled

    def alike(self, row: int) -> int:
        """How many other rows are like this one."""
        squares = self._lengths + self._lengths[row] - 2 * self.scaled @ self.scaled[row]
        return round(float(self._copies[squares <= _LIKE**2].sum())) - 1

    def choose(self, y: Array, asked: Array, count: int, alarms: list[Array] | None = None) -> list[Choice]:
        """Up to `count` rows that have no label in `y` (-1) and were not `asked` about.

        Each of `alarms` is a set of rows to ask about once, with up to four fifths of `count`.
        """
        rng = np.random.default_rng([self._seed, int(asked.sum()), int((y >= 0).sum())])
        taken, mass = asked | (y >= 0), np.sqrt(self._copies)
        chosen: list[tuple[int, Why]] = []

        def take(why: Why, places: Array, weight: Array, total: int, power: float = 1) -> None:
            while rows := self._cover(places, weight, taken, total - len(chosen), power, rng):
                chosen.extend((row, why) for row in rows)

        for rows in (alarms or [])[: count - count // 5]:
            take(Why.ALARM, self.scaled, mass * np.isin(np.arange(len(y)), rows), len(chosen) + 1)
        if len(np.unique(y[y >= 0])) < 2:
            take(Why.UNEXPLORED, self.scaled, mass, count)
            return [Choice(row, why, None) for row, why in chosen]

        given = np.union1d(np.flatnonzero(y >= 0), rng.permutation(len(y))[:_LEARNER_ROWS])
        fitted = fitting.fit(self._learner, Training(self._seed), self._x[given], y[given])
        shares = fitted.estimator.predict_proba(self._x)
        # A plain forest grows unsure far from its labels, where the learner may be confidently wrong.
        forest = ExtraTreesClassifier(60, random_state=self._seed).fit(self._x[y >= 0], y[y >= 0])
        places = self.scaled * np.sqrt(forest.feature_importances_ + 1e-9, dtype=np.float32)
        doubtful = count - round(_EXPLORING * (count - len(chosen)))
        take(Why.DOUBT, places, mass * _doubt(shares) ** 3, doubtful, power=0.5)
        take(Why.UNEXPLORED, places, mass * _doubt(forest.predict_proba(self._x)), count)
        return [Choice(row, why, int(fitted.present[shares[row].argmax()])) for row, why in chosen]

    def _cover(
        self, places: Array, weight: Array, taken: Array, count: int, power: float, rng: np.random.Generator
    ) -> list[int]:
        """The rows that most lower the weighted sum of distance ** power to a taken row. Updates `taken`."""
        free = np.flatnonzero(~taken & (weight > 0))
        if count <= 0 or not len(free):
            return []
        # In this sample a heavy row stands for itself, and a light one for those that were left out.
        keys = weight[free] / rng.exponential(size=len(free))
        order = np.argsort(-keys)
        rows = free[order[:_CANDIDATES]]
        weight = np.maximum(weight[rows], keys[order[_CANDIDATES]] if len(free) > _CANDIDATES else 0)
        apart = pairwise_distances(places[rows]) ** power
        nearest = np.full(len(rows), apart.max())
        if taken.any():
            nearest = pairwise_distances_argmin_min(places[rows], places[taken])[1] ** power

        # Gains only fall, so an old one is a bound and most are never worked out again.
        queue = list(zip(-np.maximum(nearest - apart, 0) @ weight, range(len(rows)), strict=True))
        heapq.heapify(queue)
        chosen: list[int] = []
        while queue and len(chosen) < min(count, _CANDIDATES // 4):
            index = heapq.heappop(queue)[1]
            if taken[rows[index]]:
                continue
            gain = np.maximum(nearest - apart[index], 0) @ weight
            if queue and -gain > queue[0][0]:
                heapq.heappush(queue, (-gain, index))
            else:
                chosen.append(int(rows[index]))
                taken[self._units == self._units[rows[index]]] = True
                nearest = np.minimum(nearest, apart[index])
        return chosen


def _doubt(shares: Array) -> Array:
    """1 where the two likeliest classes tie, and nearly 0 where one is certain."""
    second, first = np.sort(shares, axis=1)[:, -2:].T
    doubt: Array = 1.001 - (first - second)
    return doubt
