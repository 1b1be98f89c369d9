"""Self-training through an entropy filter: section 3 of Pachghare, Khatavkar and Kulkarni."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from sentinel.kernels import Array
from sentinel_learners.adaboost import DSAdaBoostClassifier
from sentinel_learners.bins import binned
from sentinel_learners.classifiers import classifier
from sentinel_learners.errors import require
from sentinel_learners.papers import STUMPS
from sentinel_learners.pool import Pool, likeliest
from sentinel_learners.self_training import ROUNDING, SelfTrainer


class EntropyClassifier(SelfTrainer):
    """Adds the most confident of the rows whose entropy is usual for their predicted class, and fits again.

    `base` is a name or a classifier. A row is usual within `deviations` standard deviations of its
    class's mean. At most `share` of the unlabelled rows are added, each class in proportion.
    `entropy` is "record" (over the row's values, numbers being cut into `bins`) or "prediction"
    (over its class probabilities); `entropy_` has it for each unlabelled row, in bits. It stops with
    "max_iter" after its one round, or with "no_change" or "all_labeled".
    """

    def __init__(
        self,
        base: Any = STUMPS,
        *,
        entropy: str = "record",
        deviations: float = 1.0,
        share: float = 0.06,
        bins: int = 32,
        categorical: Sequence[int] = (),
        random_state: Any = None,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        self.base = base
        self.entropy = entropy
        self.deviations = deviations
        self.share = share
        self.bins = bins
        self.categorical = categorical
        self.random_state = random_state
        self.progress = progress

    def _teach(self, pool: Pool, seed: int) -> tuple[Any, str]:
        require(self.entropy in ("record", "prediction"), "entropy", self.entropy, '"record" or "prediction"')
        require(self.deviations >= 0, "deviations", self.deviations, "0 or more")
        require(0 <= self.share <= 1, "share", self.share, "0 to 1")
        model = self._fitted(pool, seed)
        rows = pool.unlabelled()
        self.entropy_ = np.full(len(pool.x), np.nan)
        if not len(rows):
            return model, "all_labeled"
        probabilities = pool.probabilities(model, rows)
        codes, confidence = likeliest(probabilities)
        nats = self._of_records(pool.x[rows]) if self.entropy == "record" else entr(probabilities).sum(axis=1)
        self.entropy_[rows] = nats / np.log(2)
        usual = np.flatnonzero(self._is_usual(self.entropy_[rows], codes) & pool.allows(rows, codes))
        chosen = usual[_in_turn(codes[usual], confidence[usual])][: int(round(self.share * len(rows), 6))]
        if not len(chosen):
            return model, "no_change"
        pool.add(rows[chosen], codes[chosen], 1)
        return self._fitted(pool, seed), "all_labeled" if len(chosen) == len(rows) else "max_iter"

    def _fitted(self, pool: Pool, seed: int) -> Any:
        self._say(f"Fitting on {len(pool.x) - len(pool.unlabelled()):,} rows")
        base = DSAdaBoostClassifier(categorical=self.categorical) if self.base == STUMPS else self.base
        model = classifier(base, seed)
        pool.fit(model)
        return model

    def _of_records(self, x: Array) -> Array:
        """-sum(p log p) over the features, p being how often the row's value occurs among these rows."""
        total = np.zeros(len(x))
        for bins in binned(x, self.bins, self.categorical):
            total += entr(np.bincount(bins.of_row) / len(x))[bins.of_row]
        return total

    def _is_usual(self, entropy: Array, codes: Array) -> Array:
        usual = np.zeros(len(codes), bool)
        for code in np.unique(codes):
            members = entropy[codes == code]
            usual[codes == code] = abs(members - members.mean()) <= self.deviations * members.std() + ROUNDING
        return usual


def _in_turn(codes: Array, confidence: Array) -> Array:
    """An order with each class's most confident rows first, and the classes mixed in proportion.

    By confidence alone, the copies of one flood's row would take every place.
    """
    ranks = pd.Series(confidence).groupby(codes).rank(method="first", ascending=False).to_numpy()
    return np.lexsort((-confidence, (ranks - 1) / np.bincount(codes)[codes]))
