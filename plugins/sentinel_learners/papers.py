"""The learners of the two papers, as plugins. Their fields are their settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from sentinel import Learner, Training

STUMPS = "ds-adaboost"
SECOND_VOTERS = ("gradient-boosting", "naive-bayes", "logistic", "qda", "xgboost", "mlp")
FIRST_VOTERS = ("extra-trees", "random-forest", *SECOND_VOTERS)


@dataclass
class ST(Learner):
    """Classical self-training (Hossain and Haque, Algorithm 1)."""

    name = "st"

    base: str = "extra-trees"
    """The classifier that teaches itself."""
    threshold: float | None = None
    """A fixed confidence at which rows join. Unset: each round's mean over the top 10%."""
    rounds: int = 40
    """The most rounds."""

    def build(self, training: Training) -> Any:
        from sentinel_learners.st import STClassifier

        return STClassifier(
            self.base,
            threshold=self.threshold,
            rounds=self.rounds,
            random_state=training.seed,
            progress=training.progress,
        )


@dataclass
class MST(Learner):
    """Modified self-training: two stages of voting (Hossain and Haque, Algorithm 2)."""

    name = "mst"
    stop_reasons: ClassVar[Mapping[str, str]] = {
        "thresholds_found": "the voters have agreed",
        "no_thresholds": "the voters could not agree on every class",
    }

    final: str = "extra-trees"
    """The classifier that is trained on the labels and the pseudo-labels."""
    first: tuple[str, ...] = FIRST_VOTERS
    """The voters of the first stage."""
    second: tuple[str, ...] = SECOND_VOTERS
    """The voters of the second stage, where only a confident vote counts."""
    step: float = 0.05
    """How far the confidence threshold H falls at a time."""

    def build(self, training: Training) -> Any:
        from sentinel_learners.mst import MSTClassifier

        return MSTClassifier(
            self.final,
            first=self.first,
            second=self.second,
            step=self.step,
            random_state=training.seed,
            progress=training.progress,
        )


@dataclass
class _Boosting(Learner):
    stumps: int = 200
    """How many decision stumps DS-AdaBoost adds up."""
    normal_share: float | None = None
    """The trusted rows' share of the starting weight. More gives fewer false alarms, and fewer detections."""

    def _booster(self, training: Training) -> Any:
        from sentinel_learners.adaboost import DSAdaBoostClassifier

        return DSAdaBoostClassifier(
            self.stumps,
            categorical=training.categorical,
            normal=training.trusted,
            normal_share=self.normal_share,
        )


@dataclass
class DSAdaBoost(_Boosting):
    """AdaBoost over decision stumps, on the labelled rows alone (Pachghare et al.)."""

    name = STUMPS
    categories = "codes"

    def build(self, training: Training) -> Any:
        return self._booster(training)


@dataclass
class Entropy(_Boosting):
    """Self-training on the rows whose entropy is usual for their class (Pachghare et al.)."""

    name = "entropy"

    base: str = STUMPS
    """The classifier that teaches itself."""
    entropy: Literal["record", "prediction"] = "record"
    """The entropy of a row's feature values, or of its predicted class probabilities."""
    deviations: float = 1.0
    """How many standard deviations from its class's mean a row's entropy may lie."""
    share: float = 0.06
    """The largest share of the unlabelled rows that is added."""

    @property
    def categories(self) -> Literal["onehot", "codes"]:  # type: ignore[override]
        return "codes" if self.base == STUMPS else "onehot"

    def build(self, training: Training) -> Any:
        from sentinel_learners.entropy import EntropyClassifier

        return EntropyClassifier(
            self._booster(training) if self.base == STUMPS else self.base,
            entropy=self.entropy,
            deviations=self.deviations,
            share=self.share,
            categorical=training.categorical,
            random_state=training.seed,
            progress=training.progress,
        )
