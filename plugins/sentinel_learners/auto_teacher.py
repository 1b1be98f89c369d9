"""The accurate, slow model from which `auto`'s forest learns: three Gaussian processes and a forest."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.ensemble import ExtraTreesClassifier

from sentinel.kernels import Array
from sentinel_learners.auto_process import WIDTH, Process, learn_weights, normalised, smooth_similarity

PROCESS_ROWS = 1500
"""A process costs the cube of its rows. Past this many it gets a sample, and the forest more say."""
_PROCESS_FEATURES = 128
_SCALE_ROWS = 5000
_TREES = 48


class _Views:
    """Each feature twice: by its size and by its rank. Both are scaled on all rows, labelled or not."""

    def __init__(self, sample: Array, features: Array) -> None:
        self._features = features
        sample = sample[:, features].astype(np.float64)
        self._centre = sample.mean(axis=0)
        # The floor keeps a rare value from lying further out than any common difference.
        self._spread = np.maximum(sample.std(axis=0), 0.15 * np.ptp(sample, axis=0))
        self._spread[self._spread == 0] = 1
        self._ranks = []
        for column in sample.T:
            values, counts = np.unique(column, return_counts=True)
            ranks = counts.cumsum() - counts / 2
            self._ranks.append((values, 3 * ranks / (np.ptp(ranks) or 1)))

    def __call__(self, x: Array) -> Array:
        x = x[:, self._features]
        ranks = [np.interp(column, *scale) for column, scale in zip(x.T, self._ranks, strict=True)]
        return np.column_stack([(x - self._centre) / self._spread, *ranks]).astype(np.float32)


class Teacher:
    """Fitted on distinct labelled rows `x` with class codes `y`. `unlabelled` only sets the scales."""

    def __init__(
        self, x: Array, y: Array, weight: Array, unlabelled: Array, rng: np.random.Generator
    ) -> None:
        seed = int(rng.integers(2**31))
        self._forest = ExtraTreesClassifier(_TREES, max_features=0.5, max_depth=40, random_state=seed)
        self._forest.fit(x, y, weight)
        chosen = _balanced_sample(y, weight, rng)
        self._forest_share = 1 - 0.75 * len(chosen) / len(y)
        x, y = x[chosen], y[chosen]

        importance = (self._forest.feature_importances_ + 1e-9) ** 0.7
        features = np.argsort(-importance, kind="stable")[:_PROCESS_FEATURES]
        features = features[importance[features] >= 0.003 * importance.max()]
        self._views = _Views(np.concatenate([x, unlabelled[:_SCALE_ROWS]]), features)
        rows, targets = self._views(x), np.eye(y.max() + 1)[y]

        broad = WIDTH * normalised(rows, np.tile(importance[features], 2))
        # Alone, the learnt weights trust too few features.
        sharp = WIDTH * normalised(rows, learn_weights(rows, targets, broad)) + broad / 3
        # As a mean over pairs of rows, the squared distance is then 1/2.
        smooth = np.sqrt(broad / (4 * rows.var(axis=0) @ broad or 1))
        self._processes = [
            (0.45, Process(rows, targets, sharp, noise=0.003)),
            (0.2, Process(rows, targets, broad, noise=0.01)),
            (0.35, Process(rows, targets, smooth, noise=0.03, similarity=smooth_similarity)),
        ]
        held_out = np.sum([share * one.held_out for share, one in self._processes], axis=0)
        self._sharpness = _calibrate(held_out, y)

    def probabilities(self, x: Array) -> Array:
        rows = self._views(x)
        scores = (1 - self._forest_share) * sum(share * one.scores(rows) for share, one in self._processes)
        scores += self._forest_share * self._forest.predict_proba(x)
        result: Array = softmax(self._sharpness * scores, axis=1)
        return result


def _balanced_sample(y: Array, weight: Array, rng: np.random.Generator) -> Array:
    """Rows from each class in turn, so that a rare class is kept whole. Heavy rows tend to come first."""
    order = np.lexsort((rng.exponential(size=len(y)) / weight, y))
    turn = np.arange(len(y)) - np.searchsorted(y[order], y[order])
    return order[np.argsort(turn, kind="stable")[: max(PROCESS_ROWS, y.max() + 1)]]


def _calibrate(held_out: Array, y: Array) -> float:
    """The softmax factor under which left-out rows are likeliest. A prior steadies it on few labels."""
    judged = np.bincount(y)[y] > 1  # left out, a class's only row cannot be right
    held_out, y = held_out[judged], y[judged]

    def cost(log_factor: float) -> float:
        likelihood = log_softmax(np.exp(log_factor) * held_out, axis=1)[np.arange(len(y)), y].sum()
        return float(4 * (log_factor - np.log(5)) ** 2 - likelihood)

    return float(np.exp(minimize_scalar(cost, bounds=(-1, 3), method="bounded").x))
