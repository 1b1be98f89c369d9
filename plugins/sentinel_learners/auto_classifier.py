"""The estimator behind `auto`: a small forest that copies a slow, accurate teacher."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from sentinel.kernels import Array
from sentinel_learners.auto_teacher import Teacher
from sentinel_learners.distinct import distinct_rows
from sentinel_learners.labels import UNLABELLED, checked_input

UNLABELLED_ROWS = 60_000
_FEWEST_LESSONS = 6000
_LABEL_WEIGHT = 10
"""How many of the teacher's rows one labelled row outweighs."""


class AutoClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns from few labels. The label -1 means unlabelled.

    The teacher learns from the labels alone, so no guess is ever built on. It then labels the other
    rows, and `estimator_`, a forest of `trees` trees with at most `leaves` leaves, learns from both.
    """

    def __init__(self, trees: int = 32, leaves: int = 1024, random_state: int | None = None) -> None:
        self.trees = trees
        self.leaves = leaves
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        x, self.classes_, codes = checked_input(self, X, y)
        rng, known = np.random.default_rng(self.random_state), codes != UNLABELLED
        others = x[rng.permutation(np.flatnonzero(~known))[:UNLABELLED_ROWS]]
        labelled, codes, weight = _merged(x[known], codes[known])

        teacher = Teacher(labelled, codes, weight, others, rng)
        blends = _blends(np.concatenate([labelled, others]), _FEWEST_LESSONS - len(others), rng)
        lessons = np.concatenate([others, blends])
        taught = teacher.probabilities(lessons)
        worth = np.repeat([1, 0.2], [len(others), len(blends)])
        self.estimator_ = self._student(
            np.concatenate([labelled, lessons]),
            np.concatenate([np.eye(len(self.classes_))[codes], taught]),
            np.concatenate([_LABEL_WEIGHT * weight, worth]),
            np.concatenate([np.ones(len(codes), bool), _instructive(taught, rng)]),
        )
        return self

    def _student(self, x: Array, targets: Array, weight: Array, shaping: Array) -> Any:
        """A forest shaped by the `shaping` rows, whose leaves hold the mean target of all their rows."""
        forest = ExtraTreesClassifier(
            self.trees, max_features=0.8, max_leaf_nodes=self.leaves, random_state=self.random_state
        )
        forest.set_params(n_jobs=-1)
        forest.fit(x[shaping], self.classes_[targets[shaping].argmax(axis=1)], weight[shaping])
        forest.set_params(n_jobs=None)  # threads would add up the trees' votes in a different order each time
        for tree in forest.estimators_:
            leaves, nodes = tree.apply(x), tree.tree_.node_count
            sums = np.column_stack([np.bincount(leaves, weight * share, nodes) for share in targets.T])
            reached = sums.any(axis=1)
            tree.tree_.value[reached, 0] = sums[reached] / sums[reached].sum(axis=1, keepdims=True)
        return forest

    def predict_proba(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.estimator_.predict_proba(validate_data(self, X, reset=False, dtype=np.float32))

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


def _merged(x: Array, y: Array) -> tuple[Array, Array, Array]:
    """Each labelled row once, weighing the root of its copies. Labels that disagree share the weight."""
    kind = distinct_rows(x)[1]
    _, first, copies = np.unique(kind * (y.max() + 1) + y, return_index=True, return_counts=True)
    return x[first], y[first], copies / np.sqrt(np.bincount(kind)[kind[first]])


def _blends(x: Array, count: int, rng: np.random.Generator) -> Array:
    """Made-up rows between real ones, on which to copy the teacher when real rows are few."""
    count = max(count, 1)
    base, other = x[rng.integers(len(x), size=(2, count))]
    pull = rng.random(base.shape, np.float32) * rng.random((count, 1), np.float32)
    blends: Array = base + pull * (other - base)
    return blends


def _instructive(taught: Array, rng: np.random.Generator) -> Array:
    """All doubtful rows, and as many sure ones of each class: more would only slow the fit."""
    best = taught.argmax(axis=1)
    chance = np.maximum(10 * (1 - taught.max(axis=1)), 3000 / np.bincount(best)[best])
    kept: Array = rng.random(len(best)) < chance
    return kept
