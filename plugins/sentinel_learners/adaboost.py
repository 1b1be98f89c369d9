"""DS-AdaBoost: AdaBoost over decision stumps, after Hu, Hu and Maybank (2008)."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sentinel.kernels import Array
from sentinel_learners.boosting import Booster
from sentinel_learners.distinct import distinct_rows
from sentinel_learners.errors import LearnerError, require
from sentinel_learners.labels import FLOATS, UNLABELLED, checked_input, require_two_classes, transduction
from sentinel_learners.steps import added_up


class DSAdaBoostClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Boosts `stumps` decision stumps, for two or more classes. Rows labelled -1 are ignored.

    A stump is a threshold between two of a number's `bins`, or a set of values of one of the
    `categorical` columns, which hold whole numbers. The rows of the `normal` classes start with
    `normal_share` of the weight; None weighs all rows alike. Nothing is random.

    Once fitted it has `stumps_`, and their sum `steps_`. `termination_condition_` is "max_iter", or
    "no_change" if no stump lowered the loss. `transduction_` and `labeled_iter_` show no pseudo-labels.
    """

    def __init__(
        self,
        stumps: int = 200,
        *,
        categorical: Sequence[int] = (),
        normal: Sequence[Any] = (),
        normal_share: float | None = None,
        bins: int = 1024,
    ) -> None:
        self.stumps = stumps
        self.categorical = categorical
        self.normal = normal
        self.normal_share = normal_share
        self.bins = bins

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        require(self.stumps >= 1, "stumps", self.stumps, "1 or more")
        x, self.classes_, codes = checked_input(self, X, y)
        self.transduction_, self.labeled_iter_ = transduction(self.classes_, codes), np.minimum(codes, 0)
        classes = len(self.classes_)
        weights = _checked_weights(sample_weight, len(x))
        rows = np.flatnonzero((codes != UNLABELLED) & (weights > 0))
        require_two_classes(len(np.unique(codes[rows])))
        pairs = distinct_rows(x)[1][rows] * classes + codes[rows]
        _, first, merged = np.unique(pairs, return_index=True, return_inverse=True)
        weights, rows = np.bincount(merged, weights[rows]), rows[first]
        booster = Booster(x[rows], codes[rows], classes, self.bins, self.categorical)
        stumps = booster.stumps(self._shared(weights, codes[rows]), smoothing=1 / (len(rows) * classes))
        self.stumps_ = list(islice(stumps, self.stumps))
        self.steps_ = added_up(self.stumps_, classes)
        self.termination_condition_ = "max_iter" if len(self.stumps_) == self.stumps else "no_change"
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        return np.asarray(
            softmax(self.steps_.votes(validate_data(self, X, dtype=FLOATS, reset=False)), axis=1)
        )

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def portable(self) -> dict[str, Any]:
        """The plain arrays that sentinel stores, and scores without scikit-learn."""
        return {"kind": "steps", **self.steps_._asdict()}

    def _shared(self, weights: Array, codes: Array) -> Array:
        share = self.normal_share
        if share is None:
            return weights
        require(0 < share < 1, "normal_share", share, "between 0 and 1")
        normal = np.isin(self.classes_, self.normal)[codes]
        if normal.all() or not normal.any():
            raise LearnerError(
                'The setting "normal_share" needs labelled rows of a normal (trusted) class and of another. '
                "Say which class is normal, or leave the setting out."
            )
        scale = np.where(normal, share / weights[normal].sum(), (1 - share) / weights[~normal].sum())
        return np.asarray(weights * scale)


def _checked_weights(given: Any, rows: int) -> Array:
    weights = np.ones(rows) if given is None else np.asarray(given, float)
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise LearnerError("sample_weight must give each row a weight of zero or more, and not all zero.")
    return weights
