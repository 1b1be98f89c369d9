"""Modified self-training: Algorithm 2 and section 3.4 of Hossain and Haque (2020)."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sentinel.kernels import Array
from sentinel_learners.classifiers import classifier, name_of
from sentinel_learners.errors import LearnerError, require
from sentinel_learners.papers import FIRST_VOTERS, SECOND_VOTERS
from sentinel_learners.pool import Pool, likeliest
from sentinel_learners.self_training import ROUNDING, SelfTrainer

log = logging.getLogger(__name__)

NEED_SCALING = ("logistic", "mlp", "qda", "svm")


class Ballot(NamedTuple):
    """One voter's class for each unlabelled row, and its confidence."""

    codes: Array
    confidence: Array


class MSTClassifier(SelfTrainer):
    """Rows on which two panels of voters agree join the labelled ones, and `final` learns from both.

    `final` and the voters are names or classifiers. `v1_`, `v2_` and `h_` are the thresholds that
    were found, or None; `left_out_` gives the cause for each voter that could not be fitted. It
    stops with "thresholds_found", "no_thresholds" or, given no unlabelled rows, "all_labeled".
    """

    def __init__(
        self,
        final: Any = "extra-trees",
        *,
        first: Sequence[Any] = FIRST_VOTERS,
        second: Sequence[Any] = SECOND_VOTERS,
        step: float = 0.05,
        random_state: Any = None,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        self.final = final
        self.first = first
        self.second = second
        self.step = step
        self.random_state = random_state
        self.progress = progress

    def _teach(self, pool: Pool, seed: int) -> tuple[Any, str]:
        require(0.001 <= self.step <= 1, "step", self.step, "0.001 to 1")
        for stage, panel in ("first", self.first), ("second", self.second):
            require(not isinstance(panel, str) and len(panel) > 0, stage, panel, "a list of classifiers")
        model = classifier(self.final, seed)
        voters = {_key(choice): (choice, _voter(choice, seed)) for choice in (*self.first, *self.second)}
        self.v1_: int | None = None
        self.v2_: int | None = None
        self.h_: float | None = None
        self.left_out_: list[tuple[str, str]] = []
        reason, rows = "all_labeled", pool.unlabelled()
        if len(rows):
            ballots = {key: self._poll(pool, rows, *voter) for key, voter in voters.items()}
            first, second = (
                [ballot for choice in panel if (ballot := ballots[_key(choice)])]
                for panel in (self.first, self.second)
            )
            if self._second_stage(pool, rows, second, self._first_stage(pool, rows, first)):
                reason = "thresholds_found"
                self._say(f"Voting settled on V1 = {self.v1_}, V2 = {self.v2_}, H = {self.h_}")
            else:
                reason = "no_thresholds"
                log.warning("MST found no thresholds that give every class, so it uses the labels alone.")
        pool.fit(model)
        return model, reason

    def _poll(self, pool: Pool, rows: Array, choice: Any, voter: Any) -> Ballot | None:
        self._say(f"Asking the voter {name_of(choice)}")
        try:
            pool.fit(voter)
            return Ballot(*pool.predict(voter, rows))
        except LearnerError as error:
            cause = str(error.__cause__ or error)
            self.left_out_.append((name_of(choice), cause))
            log.warning("MST left out the voter %s, which cannot be fitted: %s", name_of(choice), cause)
            return None

    def _first_stage(self, pool: Pool, rows: Array, ballots: list[Ballot]) -> Array:
        """Which rows go on: V1 falls until they are a majority and hold every class."""
        codes, votes = _count(ballots, len(rows), len(pool.classes), 0.0)
        for v1 in range(len(ballots), 0, -1):
            kept: Array = votes >= v1
            if 2 * kept.sum() > len(rows) and _has_every_class(codes[kept], pool):
                self.v1_ = v1
                return kept
        return np.zeros(len(rows), bool)

    def _second_stage(self, pool: Pool, rows: Array, ballots: list[Ballot], kept: Array) -> bool:
        """V2 falls while it is a majority, then H by a step, until the chosen rows hold every class."""
        rows = rows[kept]
        ballots = [Ballot(codes[kept], confidence[kept]) for codes, confidence in ballots]
        for h in _falling(self.step):
            codes, votes = _count(ballots, len(rows), len(pool.classes), h)
            allowed = pool.allows(rows, codes)
            for v2 in range(len(ballots), len(ballots) // 2, -1):
                chosen = allowed & (votes >= v2)
                if _has_every_class(codes[chosen], pool):
                    self.v2_, self.h_ = v2, h
                    pool.add(rows[chosen], codes[chosen], 1)
                    return True
        return False


def _key(choice: Any) -> str | int:
    """The same for a voter that sits on both panels, so that it is fitted once."""
    return choice if isinstance(choice, str) else id(choice)


def _voter(choice: Any, seed: int) -> Any:
    voter = classifier(choice, seed)
    return make_pipeline(StandardScaler(), voter) if _key(choice) in NEED_SCALING else voter


def _count(ballots: list[Ballot], rows: int, classes: int, h: float) -> tuple[Array, Array]:
    """Each row's leading class, and its votes. Only a vote with a confidence of `h` or more counts."""
    tally = np.zeros((rows, classes), np.int16)
    for codes, confidence in ballots:
        tally[np.arange(rows), codes] += confidence >= h - ROUNDING
    return likeliest(tally)


def _has_every_class(codes: Array, pool: Pool) -> bool:
    return bool(np.bincount(codes, minlength=len(pool.classes)).all())


def _falling(step: float) -> Iterator[float]:
    return (max(0.0, round(1 - steps * step, 9)) for steps in range(math.ceil(1 / step) + 1))
