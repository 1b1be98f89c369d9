import numpy as np
import pytest
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB

from sentinel import SentinelError
from sentinel_learners.entropy import EntropyClassifier
from sentinel_learners.mst import MSTClassifier
from sentinel_learners.st import STClassifier

Y = np.arange(90) % 3
X = np.random.default_rng(0).normal(size=(90, 2)) + 10 * Y[:, None]
FEW = np.where(np.arange(90) < 30, Y, -1)
each_learner = pytest.mark.parametrize(
    "learner",
    [STClassifier, EntropyClassifier, lambda base: MSTClassifier(base, first=[base] * 2, second=[base] * 2)],
    ids=["st", "entropy", "mst"],
)


@each_learner
@pytest.mark.parametrize(
    "base",
    [FrozenEstimator(GaussianNB().fit(X, Y)), StackingClassifier([("bayes", GaussianNB())], cv=2)],
    ids=["frozen", "stack"],
)
def test_any_classifier_with_probabilities_can_be_a_base(learner, base):
    assert list(learner(base).fit(X, FEW).predict(X)) == list(Y)


@each_learner
def test_a_frozen_base_that_knows_other_classes_is_refused(learner):
    with pytest.raises(SentinelError, match="knows the classes 1, 2, 3, and the labels have 0, 1, 2"):
        learner(FrozenEstimator(GaussianNB().fit(X, Y + 1))).fit(X, FEW)
