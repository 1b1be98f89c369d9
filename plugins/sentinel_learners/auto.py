"""The default learner."""

from dataclasses import dataclass
from typing import Any

from sentinel import Learner, Training


@dataclass
class Auto(Learner):
    """Makes the most of few labels, and ends in one small forest."""

    name = "auto"
    is_default = True

    trees: int = 32
    """Trees in the stored forest. Fewer make a smaller model that scores faster."""
    leaves: int = 1024
    """The most leaves that a tree may have."""

    def build(self, training: Training) -> Any:
        from sentinel_learners.auto_classifier import AutoClassifier

        return AutoClassifier(trees=self.trees, leaves=self.leaves, random_state=training.seed)
