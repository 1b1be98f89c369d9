from itertools import combinations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

from sentinel import SentinelError
from sentinel_learners import DSAdaBoostClassifier


def column(*values):
    return np.array(values, float)[:, None]


def test_the_worked_case_gives_these_stumps_and_votes():
    fitted = DSAdaBoostClassifier(2).fit(column(1, 2, 3, 4, 5, 6), list("aaabab"))
    first, second = fitted.stumps_
    # At 3.5 the loss is sqrt(3 * 0) + sqrt(1 * 2). Smoothing adds one average row to each count.
    assert first.threshold == 3.5
    assert first.no == pytest.approx(np.log([4, 1 / 4]) / 2)
    assert first.yes == pytest.approx(np.log([2 / 3, 3 / 2]) / 2)
    # Rows 1 to 3 now weigh 1/2, rows 4 and 6 sqrt(2/3), and the mistaken row 5 sqrt(3/2).
    average = (1.5 + 2 * np.sqrt(2 / 3) + np.sqrt(3 / 2)) / 6
    assert second.threshold == 3.5
    assert second.no[0] == pytest.approx(np.log((1.5 + average) / average) / 2)
    assert fitted.termination_condition_ == "max_iter"


def test_one_stump_takes_a_set_of_categories_and_treats_an_unseen_one_like_the_commonest():
    x = np.column_stack([[0, 1, 1, 1, 2, 3, 4], range(7)])
    fitted = DSAdaBoostClassifier(1, categorical=[0]).fit(x, list("abbbaba"))
    assert fitted.stumps_[0].values == (0, 2, 4)
    assert fitted.predict([[code, 0] for code in (0, 1, 2, 3, 4, 5, -1)]).tolist() == list("abababb")


def loss(weights, signs, yes):
    sides = [
        (weights * (signs > 0))[side].sum(0) * (weights * (signs < 0))[side].sum(0) for side in (yes, ~yes)
    ]
    return np.sqrt(sides).sum() / weights.sum()


@given(st.integers(0, 10_000), st.integers(2, 5))
def test_every_stump_is_as_good_as_the_best_of_a_plain_search(seed, classes):
    random = np.random.default_rng(seed)
    x, y = random.integers(5, size=(40, 3)).astype(float), random.integers(classes, size=40)
    assume(len(set(y)) == classes)
    # Sorting finds the best set of categories for certain only with two classes.
    categorical = [2] if classes == 2 else []
    fitted = DSAdaBoostClassifier(6, categorical=categorical).fit(x, y)
    splits = [x[:, feature] > cut for feature in range(3) for cut in range(5)]
    splits += [
        np.isin(x[:, c], some) for c in categorical for n in (1, 2) for some in combinations(range(5), n)
    ]
    signs, votes = np.where(y[:, None] == np.arange(classes), 1, -1), np.zeros((40, classes))
    for stump in fitted.stumps_:
        values = x[:, stump.feature]
        yes = np.isin(values, stump.values) if stump.threshold is None else values > stump.threshold
        weights = np.exp(-signs * votes)
        assert loss(weights, signs, yes) <= min(loss(weights, signs, split) for split in splits) + 1e-6
        votes += np.where(yes[:, None], stump.yes, stump.no)
    assert fitted.steps_.votes(x) == pytest.approx(votes)


def test_more_weight_on_normal_rows_trades_detections_for_fewer_false_alarms():
    x, y = make_blobs(900, centers=[[0, 0], [1.5, 0], [0, 1.5]], random_state=0)
    alarms = [
        DSAdaBoostClassifier(20, normal=[0], normal_share=share).fit(x, y).predict(x) != 0
        for share in (0.1, 0.5, 0.9)
    ]
    for rows in y == 0, y != 0:
        assert alarms[0][rows].sum() > alarms[1][rows].sum() > alarms[2][rows].sum()


def test_a_normal_share_without_a_normal_class_is_refused():
    with pytest.raises(SentinelError, match="which class is normal"):
        DSAdaBoostClassifier(normal_share=0.5).fit(column(1, 2), [0, 1])


def test_rows_that_cannot_be_told_apart_get_the_commoner_class():
    fitted = DSAdaBoostClassifier().fit(column(7, 7, 7, 7), list("abbb"))
    assert fitted.predict_proba(column(7))[0] == pytest.approx([0.25, 0.75], abs=0.01)
    assert fitted.termination_condition_ == "no_change"


def test_neighbouring_floats_are_told_apart():
    x = column(np.nextafter(1, 0), 1)
    assert DSAdaBoostClassifier(1).fit(x, [0, 1]).predict(x).tolist() == [0, 1]


def test_thousands_of_stumps_on_separable_rows_stay_finite():
    fitted = DSAdaBoostClassifier(2000).fit(column(1, 2, 3), [0, 1, 2])
    assert fitted.predict_proba(column(1, 2, 3)) == pytest.approx(np.eye(3))
