"""The estimator behind `auto`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.utils.validation import check_is_fitted, validate_data


class AutoClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A forest for few labels. The label -1 means unlabelled."""

    def __init__(self, trees: int = 60, leaves: int = 512, random_state: int | None = None) -> None:
        self.trees = trees
        self.leaves = leaves
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        x, y = validate_data(self, X, y, dtype=np.float32)
        known = y != -1
        self.estimator_ = ExtraTreesClassifier(
            self.trees, max_features=0.3, max_leaf_nodes=self.leaves, random_state=self.random_state
        ).fit(x[known], y[known])
        self.classes_ = self.estimator_.classes_
        self.sharpness_ = 1.0
        return self

    def predict_proba(self, X: Any) -> Any:
        check_is_fitted(self)
        votes = self.estimator_.predict_proba(validate_data(self, X, reset=False)) ** self.sharpness_
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
