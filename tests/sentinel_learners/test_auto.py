import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.utils.estimator_checks import check_estimator

from sentinel import Host, Learner, Training
from sentinel_learners import auto_classifier, auto_process, auto_teacher
from sentinel_learners.auto_classifier import AutoClassifier


def banded(count, seed, flipped=0.0):
    """Three classes that depend on the first of twelve features."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 12))
    y = np.digitize(x[:, 0], [-0.5, 0.5])
    return x, np.where(rng.random(count) < flipped, rng.integers(3, size=count), y)


def first_only(y, count):
    return np.where(np.arange(len(y)) < count, y, -1)


def test_follows_the_rules_of_scikit_learn(monkeypatch):
    monkeypatch.setattr(auto_classifier, "_FEWEST_LESSONS", 50)
    monkeypatch.setattr(auto_teacher, "_TREES", 5)
    expected = {"check_classifiers_classes": "-1 means unlabelled"}
    check_estimator(AutoClassifier(trees=4), expected_failed_checks=expected, on_skip=None)


def test_makes_under_half_the_errors_of_a_plain_forest_when_most_features_are_noise():
    (x, y), test = banded(2000, 0), banded(2000, 1)
    plain = ExtraTreesClassifier(random_state=0).fit(x[:40], y[:40])
    auto = AutoClassifier(random_state=0).fit(x, first_only(y, 40))
    assert 1 - auto.score(*test) < (1 - plain.score(*test)) / 2


def test_beats_a_plain_forest_on_a_boundary_that_runs_across_all_features():
    scores = []
    for seed in range(5):
        x = np.random.default_rng(seed).normal(size=(3000, 6))
        y = (x.sum(axis=1) > 0).astype(int)
        plain = ExtraTreesClassifier(random_state=0).fit(x[:60], y[:60])
        auto = AutoClassifier(random_state=0).fit(x[:2000], first_only(y[:2000], 60))
        scores.append([model.score(x[2000:], y[2000:]) for model in (plain, auto)])
    plain, auto = np.mean(scores, axis=0)
    assert auto > plain


def test_unlabelled_rows_from_elsewhere_do_no_harm():
    (x, y), test = banded(60, 0), banded(2000, 1)
    strangers = np.random.default_rng(2).normal(8, 3, size=(3000, 12))
    auto = AutoClassifier(random_state=0).fit(np.r_[x, strangers], np.r_[y, np.full(3000, -1)])
    assert auto.score(*test) > ExtraTreesClassifier(random_state=0).fit(x, y).score(*test)


@pytest.mark.parametrize(("flipped", "slack"), [(0, 0.04), (0.3, 0.12)])
def test_confidence_follows_accuracy_and_errs_on_the_low_side(flipped, slack):
    (x, y), (new, truth) = banded(3000, 0, flipped), banded(3000, 1, flipped)
    auto = AutoClassifier(random_state=0).fit(x, first_only(y, 300))
    assert -slack < auto.predict_proba(new).max(axis=1).mean() - auto.score(new, truth) < 0.02


def test_one_label_teaches_a_rare_class_beside_thousands_of_labels(monkeypatch):
    monkeypatch.setattr(auto_teacher, "PROCESS_ROWS", 200)
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=(3000, 4)), rng.normal([5, 5, 0, 0], 0.3, size=(30, 4))]
    y = np.array(["normal"] * 3000 + ["rare"] + [""] * 29)
    predicted = AutoClassifier(random_state=0).fit(x, y).predict(x)
    assert set(predicted[:3000]) == {"normal"}
    assert (predicted[3000:] == "rare").mean() > 0.9


def test_copies_that_disagree_give_the_majority_and_less_confidence():
    x = np.repeat([[0.0], [1.0]], 10, axis=0)
    shares = AutoClassifier(random_state=0).fit(x, [0] * 7 + [1] * 13).predict_proba([[0], [1]])
    assert 0.5 < shares[0, 0] < 0.9 < shares[1, 1]


def test_rows_that_are_all_the_same_give_finite_probabilities():
    shares = AutoClassifier(random_state=0).fit(np.ones((6, 3)), [0, 1, -1] * 2).predict_proba([[1, 1, 1]])
    assert shares == pytest.approx(np.array([[0.5, 0.5]]), abs=0.1)


def test_the_settings_bound_the_size_and_the_seed_fixes_the_result():
    x, y = banded(500, 0, 0.3)
    learner = Host({"auto": {"trees": 3, "leaves": 8}}).create(Learner, "auto")
    one, two = (learner.build(Training(seed=4)).fit(x, first_only(y, 100)) for _ in range(2))
    assert [tree.get_n_leaves() for tree in one.estimator_.estimators_] == [8, 8, 8]
    assert np.array_equal(one.predict_proba(x), two.predict_proba(x))


def test_the_gradient_of_the_feature_weights_matches_their_cost():
    x, y = banded(30, 0)
    logs, given = np.full(13, -3.0), (x, np.eye(3)[y], np.full(13, -2.0))
    numeric = approx_fprime(logs, lambda at: auto_process._cost(at, *given)[0], 1e-2)
    assert auto_process._cost(logs, *given)[1] == pytest.approx(numeric, abs=0.03)


def test_held_out_scores_are_those_of_a_process_without_the_row():
    x, y = banded(30, 0)
    targets, weights = np.eye(3)[y], np.full(12, 0.05)
    without = auto_process.Process(x[1:], targets[1:], weights, 0.01).scores(x[:1])[0]
    assert auto_process.Process(x, targets, weights, 0.01).held_out[0] == pytest.approx(without, abs=1e-4)
