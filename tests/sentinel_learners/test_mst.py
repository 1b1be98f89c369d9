import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from sentinel_learners import MSTClassifier

# Each column is one voter's probability of class 1. All four vote first, the last three second.
VOTES = [
    [0.0, 0.00, 0.00, 0.0],  # 4 votes for class 0
    [0.1, 0.10, 0.05, 0.3],  # 4 for class 0
    [0.9, 0.95, 0.92, 0.4],  # 3 for class 1
    [0.6, 0.70, 0.80, 0.9],  # 4 for class 1
    [0.6, 0.05, 0.05, 0.9],  # a tie, though two of the second panel are sure
    [0.9, 0.40, 0.30, 0.2],  # 3 for class 0
]


@pytest.fixture
def vote(reader):
    def fit(rows, **settings):
        voters = [reader(column) for column in range(4)]
        learner = MSTClassifier(reader(), first=voters, second=voters[1:], **settings)
        return learner.fit(np.array([[0.25] * 4, [0.75] * 4, *rows]), [0, 1] + [-1] * len(rows))

    return fit


def test_the_worked_case_finds_these_thresholds_and_rows(vote):
    # V1 = 4 keeps three rows of six, which is no majority. Class 1 first gets two sure votes at H = 0.9.
    fitted = vote(VOTES)
    assert (fitted.v1_, fitted.v2_, fitted.h_) == (3, 2, 0.9)
    assert fitted.transduction_[2:].tolist() == [0, 0, 1, -1, -1, -1]
    assert fitted.labeled_iter_.tolist() == [0, 0, 1, 1, 1, -1, -1, -1]
    assert fitted.termination_condition_ == "thresholds_found"
    assert fitted.estimator_.rows_ == 5


def test_v2_starts_again_from_the_top_when_h_falls(vote):
    fitted = vote(VOTES, step=0.5)
    assert (fitted.v1_, fitted.v2_, fitted.h_) == (3, 3, 0.5)
    assert fitted.transduction_[2:].tolist() == [0, 0, -1, 1, -1, 0]


def test_v1_falls_past_a_majority_that_lacks_a_class(vote):
    assert vote(VOTES[:3]).v1_ == 3
    assert vote([*VOTES[:2], VOTES[3]]).v1_ == 4


def test_copies_count_towards_the_majority(vote):
    assert vote([*VOTES, VOTES[0]]).v1_ == 4


def test_without_thresholds_for_every_class_it_keeps_the_labels_alone_and_says_so(vote, caplog):
    fitted = vote(VOTES[:2])
    assert fitted.termination_condition_ == "no_thresholds"
    assert (fitted.v2_, fitted.h_, fitted.estimator_.rows_) == (None, None, 2)
    assert "labels alone" in caplog.text


def test_a_voter_on_both_panels_is_fitted_once(vote, reader, monkeypatch):
    fits = []
    monkeypatch.setattr(reader, "fit", lambda self, x, y: fits.append(self.column))
    vote(VOTES)
    assert fits == [0, 1, 2, 3, 0]  # the last is the final classifier


def test_a_voter_that_cannot_fit_is_left_out_and_named(caplog):
    x, truth = load_iris(return_X_y=True)
    y = np.full(150, -1)
    known = [0, 50, 51, 52, 100, 101, 102]
    y[known] = truth[known]
    fitted = MSTClassifier(random_state=0).fit(x, y)
    assert [name for name, _ in fitted.left_out_] == ["qda"]
    assert "left out the voter qda" in caplog.text
    assert fitted.termination_condition_ == "thresholds_found"
    assert fitted.v1_ <= 7


def test_it_adds_pseudo_labels_of_every_class_on_the_obs_table(public):
    table = pd.read_csv(public / "data/obs/bhp_dataset.csv")
    status = table.iloc[:, 19]
    known = status.groupby(status).sample(frac=0.03, random_state=0).index
    x = table.select_dtypes("number").fillna(0)
    fitted = MSTClassifier(random_state=0).fit(x, status.where(status.index.isin(known)))
    assert set(fitted.transduction_[fitted.labeled_iter_ > 0]) == set(status)
    assert fitted.score(x, status) > 0.85
