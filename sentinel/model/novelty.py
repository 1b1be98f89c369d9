"""Tells rows that are unlike the training rows, at a chosen rate of false alarms.

The training rows are summed up as clusters, each with its own spread in every feature. A row's
strangeness is its distance from the nearest cluster, measured in that cluster's spreads.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from sentinel.kernels import Array, kernel

DEFAULT_BUDGET = 0.02
FEWEST_ROWS = 60
_CLUSTERS = 128
_FIT_ROWS = 12_000
_BLOCKS = 60


@kernel
def _strangeness(
    x: Array, rows: Array, centres: Array, precisions: Array, offsets: Array, enough: Array, result: Array
) -> None:
    """The search for a row's nearest cluster stops at the first within `enough`: most rows need one try."""
    last = 0
    for i in range(len(rows)):
        row, nearest = x[rows[i]], np.inf
        for attempt in range(-1, len(centres)):
            cluster = last if attempt < 0 else attempt
            distance, bound = offsets[cluster], nearest
            if enough[i] > -np.inf:
                bound = enough[i]
            for feature in range(len(row)):
                gap = row[feature] - centres[cluster, feature]
                distance += gap * gap * precisions[cluster, feature]
                if distance > bound:
                    break
            nearest = min(nearest, distance)
            if distance <= enough[i]:
                last = cluster
                break
        result[i] = nearest


@dataclass(frozen=True)
class _Usual:
    """One side of the traffic, trusted or not."""

    centres: Array
    precisions: Array
    offsets: Array
    trusts: Array
    limits: Array
    """The most strangeness allowed at each of `trusts`: a row that the model doubts is allowed less."""

    @classmethod
    def fit(cls, x: Array, trust: Array, budget: float, rng: np.random.Generator) -> _Usual:
        """`trust` is NaN where it says nothing of new rows."""
        rated = ~np.isnan(trust)
        # Attacks that the model missed gather among the rows that it doubts most.
        sure = ~(trust < np.quantile(trust[rated], 0.05)) if rated.any() else ~rated
        # Neighbours in time are alike, so whole stretches are held out.
        fold = np.arange(len(x)) * _BLOCKS // len(x) % 3
        strangeness = np.empty(len(x))
        for held in range(3):
            rows = np.flatnonzero(fold == held)
            clusters = _clusters(x, np.flatnonzero(sure & (fold != held)), rated, rng)
            strangeness[rows] = _measure(x, rows, clusters, np.full(len(rows), -np.inf))
        # `label` asks about the odd and doubtful rows, and new traffic has its share of those. So a
        # labelled row counts as doubted most: left out, it would make the limits far too tight.
        trust = np.where(rated, trust, trust[rated].min(initial=1))
        return cls(*_clusters(x, np.flatnonzero(sure), rated, rng), *_limits(strangeness, trust, budget))

    def unlike(self, x: Array, rows: Array, trust: Array) -> Array:
        limit = np.interp(trust[rows], self.trusts, self.limits)
        return rows[_measure(x, rows, (self.centres, self.precisions, self.offsets), limit) > limit]

    def check(self, width: int) -> None:
        clusters, knots = self.offsets.size, self.trusts.size
        shapes = [(clusters, width), (clusters, width), (clusters,), (knots,), (knots,)]
        for (name, array), shape in zip(vars(self).items(), shapes, strict=True):
            if array.shape != shape or not array.size or not np.isfinite(array).all():
                raise ValueError(f"its novelty {name} are malformed")
        if (self.precisions < 0).any() or (np.diff(self.trusts) < 0).any():
            raise ValueError("its novelty limits are malformed")


@dataclass(frozen=True)
class Novelty:
    """Flags the rows of a prepared matrix that are unlike the training rows."""

    _sides: dict[str, _Usual]

    @classmethod
    def fit(
        cls,
        x: Array,
        trusted: Array,
        budget: float = DEFAULT_BUDGET,
        seed: int = 0,
        trust: Array | None = None,
    ) -> Novelty | None:
        """Flag about `budget` of new traffic that is like the `trusted` rows. None if they are too few.

        `trust` is the model's probability that each row is of a trusted class. It is NaN for a row
        whose label or pseudo-label the model was fitted to, as the model is too sure of those.
        """
        if not budget or trusted.sum() < FEWEST_ROWS:
            return None
        rng, unrated = np.random.default_rng(seed), np.full(len(x), np.nan)
        sides = {"trusted": (trusted, unrated if trust is None else trust), "other": (~trusted, unrated)}
        return cls(
            {
                side: _Usual.fit(_floats(x[rows]), rating[rows], budget, rng)
                for side, (rows, rating) in sides.items()
                if rows.sum() >= FEWEST_ROWS
            }
        )

    def flag(self, x: Array, trusted: Array, trust: Array) -> Array:
        """`trusted` rows are compared with the trusted training rows, and the others with all."""
        x, novel = _floats(x), np.zeros(len(x), bool)
        others = np.flatnonzero(~trusted)
        if "other" in self._sides:
            others = self._sides["other"].unlike(x, others, trust)
        novel[self._sides["trusted"].unlike(x, np.append(np.flatnonzero(trusted), others), trust)] = True
        return novel

    def nearest(self, row: Array) -> tuple[Array, Array]:
        """The centre of the row's nearest trusted cluster, and what each column adds to its strangeness."""
        usual = self._sides["trusted"]
        terms = np.square(row - usual.centres, dtype=np.float64) * usual.precisions
        cluster = (terms.sum(axis=1) + usual.offsets).argmin()
        return usual.centres[cluster], terms[cluster]

    def arrays(self) -> dict[str, Array]:
        return {
            f"{side}_{name}": array
            for side, usual in self._sides.items()
            for name, array in vars(usual).items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], width: int) -> Novelty:
        """Undo `arrays`, for a matrix of `width` columns. Raises ValueError if they are malformed."""
        sides = {}
        for side in ["trusted", "other"] if "other_centres" in arrays else ["trusted"]:
            parts = [arrays.get(f"{side}_{field.name}") for field in fields(_Usual)]
            if not all(isinstance(part, np.ndarray) and part.dtype == np.float32 for part in parts):
                raise ValueError("its novelty arrays are missing or of the wrong type")
            sides[side] = _Usual(*(_floats(part) for part in parts if part is not None))
            sides[side].check(width)
        return cls(sides)


def _floats(values: Array) -> Array:
    return np.require(values, np.float32, ["C", "W"])


def _measure(x: Array, rows: Array, clusters: tuple[Array, Array, Array], enough: Array) -> Array:
    result = np.empty(len(rows))
    _strangeness(x, rows, *clusters, enough, result)
    return result


def _clusters(x: Array, rows: Array, rated: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Centres, precisions and offsets, the largest cluster first. A sample prefers labelled rows."""
    from sklearn.cluster import KMeans

    x = x[rows[np.argsort(rng.random(len(rows)) * np.where(rated[rows], 1, 0.01))[:_FIT_ROWS]]]
    extent = np.ptp(x, axis=0)
    scale = np.maximum(x.std(axis=0), 0.1 * np.where(extent > 0, extent, 1))
    scaled = (x - x.mean(axis=0)) / scale
    # A random projection tells how many rows differ: k-means warns if there are too few.
    kinds = len(np.unique((scaled * rng.uniform(1, 2, x.shape[1])).sum(axis=1).round(2)))
    means = KMeans(min(_CLUSTERS, len(x) // 10 + 1, kinds), n_init=1, max_iter=10)
    member = means.set_params(random_state=rng.integers(2**31)).fit_predict(scaled)
    names, sizes = np.unique(member, return_counts=True)
    groups = [member == name for name in names[np.argsort(-sizes, kind="stable")]]
    variances = np.array([scaled[group].var(axis=0) for group in groups]) + 0.1
    centres = np.array([x[group].mean(axis=0, dtype=np.float64) for group in groups])
    return _floats(centres), _floats(1 / (variances * scale**2)), _floats(np.log(variances / 0.1).sum(axis=1))


def _limits(strangeness: Array, trust: Array, budget: float) -> tuple[Array, Array]:
    """Fisher's rule: multiply the share of rows as strange by the share as doubted, and flag the least."""
    count = len(trust)
    ranked, trusts = np.sort(strangeness), np.sort(trust)
    as_strange = 1 - np.searchsorted(ranked, strangeness) / count
    cut = np.quantile(as_strange * np.searchsorted(trusts, trust, "right") / count, budget)
    knots = np.unique(np.quantile(trusts, np.geomspace(1e-4, 1, 64), method="lower").astype(trusts.dtype))
    # However much it is doubted, a row as ordinary as half of the others is not novel.
    share = np.minimum(cut * count / np.searchsorted(trusts, knots, "right"), 0.5)
    limits = np.quantile(ranked, 1 - share, method="higher") * 1.001  # identical rows stay on one side
    # The floor spares traffic that never varied from being flagged for its first small change.
    return _floats(knots), _floats(np.maximum(limits, 1))
