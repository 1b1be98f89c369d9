import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB
from sklearn.semi_supervised import SelfTrainingClassifier

from sentinel_learners import STClassifier


class Nearest(ClassifierMixin, BaseEstimator):
    """On a line, with the nearest row of class 0 at distance a and of class 1 at b: p(0) = b / (a + b)."""

    def fit(self, x, y):
        self.members_ = [x[y == label, 0] for label in (0, 1)]
        return self

    def predict_proba(self, x):
        a, b = (abs(x - members).min(axis=1) for members in self.members_)
        return np.column_stack([b, a]) / (a + b)[:, None]


def between_0_and_10(unlabelled, **settings):
    x = np.array([0, 10, *unlabelled], float)[:, None]
    return STClassifier(Nearest(), **settings).fit(x, [0, 1] + [-1] * len(unlabelled))


def test_the_worked_case_adds_exactly_these_rows_at_these_thresholds():
    # Round 1: 1 has 9/10. Round 2: 2 has 8/9. Round 3: 4 has 6/8 for class 0, and 8 has 6/8 for class 1.
    fitted = between_0_and_10([1, 2, 4, 8])
    assert fitted.thresholds_ == pytest.approx([9 / 10, 8 / 9, 6 / 8])
    assert fitted.labeled_iter_.tolist() == [0, 0, 1, 2, 3, 3]
    assert fitted.transduction_.tolist() == [0, 1, 0, 0, 0, 1]
    assert fitted.termination_condition_ == "all_labeled"


def test_the_threshold_is_the_mean_of_the_top_tenth_with_copies_counted():
    # The top three of thirty have 0.95, 0.95 and 0.8.
    fitted = between_0_and_10([0.5, 0.5, 8] + [4] * 27, rounds=1)
    assert fitted.thresholds_ == pytest.approx([0.9])
    assert np.flatnonzero(fitted.labeled_iter_ == 1).tolist() == [2, 3]
    assert fitted.termination_condition_ == "max_iter"
    assert 0.5 in fitted.estimator_.members_[0]


def test_equal_confidences_reach_their_own_mean():
    assert between_0_and_10([2] * 30).labeled_iter_[2:].tolist() == [1] * 30


def test_a_fixed_threshold_stops_when_no_row_reaches_it():
    fitted = between_0_and_10([1, 2, 4, 8], threshold=0.85)
    assert fitted.labeled_iter_.tolist() == [0, 0, 1, 2, -1, -1]
    assert fitted.termination_condition_ == "no_change"


def test_merging_copies_selects_the_same_rows_as_scikit_learn():
    x, y = make_blobs(150, centers=3, cluster_std=3, random_state=1)
    copies = np.r_[np.arange(15), np.random.default_rng(0).integers(15, 150, 600)]
    x, y = x[copies], np.where(copies < 15, y[copies], -1)
    ours = STClassifier(GaussianNB(), threshold=0.9, rounds=10).fit(x, y)
    theirs = SelfTrainingClassifier(GaussianNB(), threshold=0.9, max_iter=10).fit(x, y)
    assert ours.labeled_iter_.max() > 2
    assert (ours.labeled_iter_ == theirs.labeled_iter_).all()
    assert (ours.transduction_ == theirs.transduction_).all()
    assert ours.predict_proba(x) == pytest.approx(theirs.predict_proba(x), abs=1e-6)
