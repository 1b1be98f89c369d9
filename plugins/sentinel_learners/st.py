"""Classical self-training: Algorithm 1 of Hossain and Haque (2020)."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sentinel.kernels import Array
from sentinel_learners.classifiers import classifier
from sentinel_learners.errors import require
from sentinel_learners.pool import Pool
from sentinel_learners.self_training import ROUNDING, SelfTrainer


class STClassifier(SelfTrainer):
    """Each round, the rows predicted with a confidence at or over the threshold join the labelled ones.

    `base` is a name or a classifier. The threshold, unless fixed, is the mean confidence of the
    round's top 10%; `thresholds_` has each round's. It stops with "all_labeled", "no_change" or
    "max_iter".
    """

    def __init__(
        self,
        base: Any = "extra-trees",
        *,
        threshold: float | None = None,
        rounds: int = 40,
        random_state: Any = None,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        self.base = base
        self.threshold = threshold
        self.rounds = rounds
        self.random_state = random_state
        self.progress = progress

    def _teach(self, pool: Pool, seed: int) -> tuple[Any, str]:
        require(self.threshold is None or 0 <= self.threshold <= 1, "threshold", self.threshold, "0 to 1")
        require(self.rounds >= 0, "rounds", self.rounds, "0 or more")
        self.thresholds_: list[float] = []
        while True:
            model = classifier(self.base, seed)
            pool.fit(model)
            rows = pool.unlabelled()
            if not len(rows):
                return model, "all_labeled"
            if len(self.thresholds_) >= self.rounds:
                return model, "max_iter"
            codes, confidence = pool.predict(model, rows)
            allowed = pool.allows(rows, codes)
            if not allowed.any():
                return model, "no_change"
            threshold = _top_tenth(confidence[allowed]) if self.threshold is None else self.threshold
            self.thresholds_.append(threshold)
            chosen = allowed & (confidence >= threshold - ROUNDING)
            if not chosen.any():
                return model, "no_change"
            pool.add(rows[chosen], codes[chosen], len(self.thresholds_))
            self._say(f"Round {len(self.thresholds_)}: {chosen.sum():,} rows at confidence {threshold:.3f}")


def _top_tenth(confidence: Array) -> float:
    return float(np.sort(confidence)[-math.ceil(len(confidence) / 10) :].mean())
