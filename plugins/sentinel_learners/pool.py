"""The rows of one self-training run, and the labels that they have so far."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from sentinel.kernels import Array
from sentinel_learners.classifiers import name_of
from sentinel_learners.distinct import distinct_rows
from sentinel_learners.errors import LearnerError
from sentinel_learners.labels import UNLABELLED

CHUNK = 16_384
"""Rows scored at a time, which bounds a classifier's working memory."""


class Pool:
    """Speaks of rows as the papers do, copies included, but fits and scores each distinct row once."""

    def __init__(self, x: Array, classes: Array, codes: Array) -> None:
        self.x, self.classes, self.codes = x, classes, codes
        self.rounds = np.where(codes == UNLABELLED, -1, 0)
        self._first, self._kind = distinct_rows(x)
        given = codes != UNLABELLED
        self._allowed = np.ones((len(self._first), len(classes)), bool)
        self._allowed[self._kind[given]] = False
        self._allowed[self._kind[given], codes[given]] = True

    def unlabelled(self) -> Array:
        return np.flatnonzero(self.codes == UNLABELLED)

    def allows(self, rows: Array, codes: Array) -> Array:
        """False where an identical row was labelled otherwise: guesses must not outvote a given label."""
        allowed: Array = self._allowed[self._kind[rows], codes]
        return allowed

    def add(self, rows: Array, codes: Array, round_: int) -> None:
        self.codes[rows], self.rounds[rows] = codes, round_

    def fit(self, classifier: Any) -> None:
        """Fit on every row that has a label by now. Copies become weights, if the classifier takes them."""
        rows = np.flatnonzero(self.codes != UNLABELLED)
        options = {}
        if has_fit_parameter(classifier, "sample_weight"):
            pairs = self._kind[rows] * len(self.classes) + self.codes[rows]
            _, first, copies = np.unique(pairs, return_index=True, return_counts=True)
            if len(first) < len(rows):
                rows, options = rows[first], {"sample_weight": copies.astype(float)}
        # XGBoost knows classes only as 0, 1, 2...
        numbered = type(classifier).__module__.startswith("xgboost")
        labels = self.codes[rows] if numbered else self.classes[self.codes[rows]]
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore", ConvergenceWarning)
            try:
                classifier.fit(self.x[rows], labels, **options)
            except LearnerError:
                raise
            except ValueError as error:
                raise _unfit(classifier, str(error).rstrip(".")) from error
        self._check(classifier)
        self.probabilities(classifier, rows[:1])

    def _check(self, classifier: Any) -> None:
        """Only once it is fitted can a stack of classifiers tell whether it gives probabilities."""
        name = name_of(classifier)
        if not hasattr(classifier, "predict_proba"):
            raise LearnerError(f"{name} gives no probabilities. Use a classifier with predict_proba.")
        known = list(getattr(classifier, "classes_", self.classes))
        if known not in (list(self.classes), list(range(len(self.classes)))):
            raise LearnerError(
                f"{name} knows the classes {', '.join(map(str, known))}, and the labels have "
                f"{', '.join(map(str, self.classes))}. Use a classifier that learns the labels' classes."
            )

    def probabilities(self, classifier: Any, rows: Array) -> Array:
        """One line for each of `rows`, which must not be empty, and one column for each class."""
        wanted = np.zeros(len(self._first), bool)
        wanted[self._kind[rows]] = True
        distinct = self._first[wanted]
        chunks = (self.x[distinct[start : start + CHUNK]] for start in range(0, len(distinct), CHUNK))
        with np.errstate(all="ignore"):
            scored: Array = np.concatenate([classifier.predict_proba(chunk) for chunk in chunks], dtype=float)
        if not np.isfinite(scored).all():
            raise _unfit(classifier, "its probabilities are not numbers")
        places: Array = np.cumsum(wanted)[self._kind[rows]] - 1
        return scored[places]

    def predict(self, classifier: Any, rows: Array) -> tuple[Array, Array]:
        """The likeliest class of each row, and the confidence in it."""
        return likeliest(self.probabilities(classifier, rows))


def likeliest(scores: Array) -> tuple[Array, Array]:
    """The best column of each line, and its score."""
    best = scores.argmax(axis=1)
    return best, scores[np.arange(len(scores)), best]


def _unfit(classifier: Any, cause: str) -> LearnerError:
    return LearnerError(
        f"{name_of(classifier)} cannot be fitted on these labels: {cause}. "
        "Label more rows, or choose another classifier."
    )
