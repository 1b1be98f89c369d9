"""Gaussian processes, and the feature weights that suit one.

The usual kernel is exp(-weighted L1 distance). Like a tree it treats features one by one, but it puts
a boundary midway between two labelled rows where a tree puts it at random. The smooth kernel is
exp(-squared distance), for boundaries that run across many features at once.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from sentinel.kernels import Array, kernel

WIDTH = 0.3
"""The mean weighted distance between two labelled rows."""
_STEPS = 10
_CHUNK = 2048
_JITTER = 1e-4
"""Keeps a covariance of 32-bit similarities invertible."""


@kernel
def _add_distances(rows: Array, columns: Array, distances: Array) -> None:
    for i in range(len(rows)):
        for feature in range(len(columns)):
            value = rows[i, feature]
            for j in range(columns.shape[1]):
                distances[i, j] += abs(value - columns[feature, j])


@kernel
def _add_gaps(rows: Array, pair_weights: Array, gaps: Array) -> None:
    for i in range(len(rows)):
        for j in range(i):
            weight = pair_weights[i, j]
            for feature in range(rows.shape[1]):
                gaps[i, feature] += weight * abs(rows[i, feature] - rows[j, feature])


def _packed(values: Array) -> Array:
    return np.ascontiguousarray(values, np.float32)


def _similarity(rows: Array, others: Array) -> Array:
    distances = np.zeros((len(rows), len(others)), np.float32)
    _add_distances(_packed(rows), _packed(others.T), distances)
    return np.exp(-distances)


def smooth_similarity(rows: Array, others: Array) -> Array:
    squares = np.square(rows).sum(axis=1)[:, None] + np.square(others).sum(axis=1) - 2 * rows @ others.T
    similarity: Array = np.exp(-np.maximum(squares, 0))
    return similarity


def _weighted_gaps(rows: Array, pair_weights: Array) -> Array:
    """For each feature, the weighted sum over all pairs of rows of their absolute difference."""
    gaps = np.zeros(rows.shape, np.float32)
    _add_gaps(_packed(rows), _packed(pair_weights), gaps)
    total: Array = 2 * gaps.sum(axis=0, dtype=np.float64)
    return total


def _invert(similarity: Array, noise: float) -> tuple[Array, float]:
    """The inverse of the covariance, and the log of its determinant."""
    factor, _ = lapack.dpotrf(similarity + noise * np.eye(len(similarity)), lower=True)
    lower, _ = lapack.dpotri(factor, lower=True)
    return lower + np.tril(lower, -1).T, 2 * np.log(np.diag(factor)).sum()


def normalised(rows: Array, weights: Array) -> Array:
    """The weights, scaled so that the rows' mean distance is 1."""
    mean = _weighted_gaps(rows, np.ones((len(rows), len(rows)))) @ weights / len(rows) ** 2
    return weights / mean if mean > 0 else weights


def learn_weights(rows: Array, targets: Array, start: Array) -> Array:
    """Feature weights that make the labels likely, under a log-normal prior around `start`."""
    prior = np.log(np.append(start, 0.01))
    best = minimize(_cost, prior, (rows, targets, prior), "L-BFGS-B", jac=True, options={"maxiter": _STEPS})
    learnt: Array = np.exp(best.x[:-1])
    return learnt


def _cost(logs: Array, rows: Array, targets: Array, prior: Array) -> tuple[float, Array]:
    """The negative log posterior and its gradient. `logs` are of each weight, then of the noise."""
    weights, noise = np.exp(logs[:-1]), np.exp(logs[-1])
    similarity = _similarity(rows * weights, rows * weights)
    inverse, log_determinant = _invert(similarity, noise + _JITTER)
    dual = inverse @ targets
    misfit = (dual * targets).sum()
    slope = (inverse - len(rows) / misfit * dual @ dual.T) / 2
    gradient = np.append(-weights * _weighted_gaps(rows, slope * similarity), noise * np.trace(slope))
    value = log_determinant + len(rows) * np.log(misfit) + ((logs - prior) ** 2).sum()
    return value / 2, gradient + logs - prior


class Process:
    """Regresses one-hot `targets` on `rows`."""

    def __init__(
        self,
        rows: Array,
        targets: Array,
        weights: Array,
        noise: float,
        similarity: Callable[[Array, Array], Array] = _similarity,
    ) -> None:
        self._weights, self._similarity = _packed(weights), similarity
        self._rows = rows * self._weights
        inverse, _ = _invert(similarity(self._rows, self._rows), noise)
        self._dual = inverse @ targets
        self.held_out: Array = targets - self._dual / np.diag(inverse)[:, None]
        """Each row's scores, had it been left out."""

    def scores(self, rows: Array) -> Array:
        chunks = np.array_split(rows * self._weights, len(rows) // _CHUNK + 1)
        dual = _packed(self._dual)
        return np.concatenate([self._similarity(chunk, self._rows) @ dual for chunk in chunks])
