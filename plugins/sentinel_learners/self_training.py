"""What the three self-training estimators share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from sentinel.kernels import Array
from sentinel_learners.labels import FLOATS, checked_input, transduction
from sentinel_learners.pool import Pool

ROUNDING = 1e-12
"""A value this close to a limit has reached it: the mean of equal numbers can round past them."""


class SelfTrainer(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A classifier that labels rows for itself. The label -1 means unlabelled.

    Once fitted it has:

    - `estimator_`: the classifier that predicts, whose columns are in the order of `classes_`;
    - `transduction_`: each row's label or pseudo-label, or -1;
    - `labeled_iter_`: the round that labelled each row: 0 if it came labelled, -1 if never;
    - `termination_condition_`: why it stopped.
    """

    random_state: Any
    progress: Callable[[str], None] | None

    def fit(self, X: Any, y: Any) -> Self:
        pool = Pool(*checked_input(self, X, y))
        seed = self.random_state
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        self.estimator_, self.termination_condition_ = self._teach(pool, seed)
        self.classes_, self.labeled_iter_ = pool.classes, pool.rounds
        self.transduction_ = transduction(pool.classes, pool.codes)
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        return np.asarray(self.estimator_.predict_proba(validate_data(self, X, dtype=FLOATS, reset=False)))

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @abstractmethod
    def _teach(self, pool: Pool, seed: int) -> tuple[Any, str]:
        """Add pseudo-labels to the pool. Return the fitted classifier, and the reason for stopping."""

    def _say(self, message: str) -> None:
        if self.progress:
            self.progress(message)
