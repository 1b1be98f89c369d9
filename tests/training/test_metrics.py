import numpy as np
import pytest
from sklearn import metrics

from sentinel import Verdict
from sentinel.training.metrics import measure

VERDICTS = {"normal": Verdict.TRUSTED}


def test_an_attack_called_another_attack_is_still_detected():
    truth, predicted = np.array([0, 0, 0, 0, 1, 1, 2, 2]), np.array([0, 0, 0, 1, 1, 2, 2, 0])
    figures = measure(truth, np.eye(3)[predicted], ["normal", "dos", "probe"], VERDICTS)
    assert figures["confusion"] == [[3, 1, 0], [0, 1, 1], [1, 0, 1]]
    assert (figures["accuracy"], figures["detection_rate"], figures["false_alarm_rate"]) == (
        5 / 8,
        3 / 4,
        1 / 4,
    )
    assert figures["classes"]["dos"] == {"rows": 2, "precision": 0.5, "recall": 0.5, "f1": 0.5}


@pytest.mark.parametrize("classes", [2, 4])
def test_the_six_metrics_agree_with_scikit_learn(classes):
    rng = np.random.default_rng(0)
    truth, shares = rng.integers(classes, size=200), rng.dirichlet(np.ones(classes), 200)
    figures = measure(truth, shares, ["normal", "a", "b", "c"][:classes], VERDICTS)
    binary = classes == 2
    members, scores = (truth, shares[:, 1]) if binary else (np.eye(classes)[truth], shares)
    expected = metrics.precision_recall_fscore_support(
        truth, shares.argmax(1), average="binary" if binary else "macro"
    )
    assert [figures[name] for name in ("precision", "recall", "f1")] == pytest.approx(expected[:3])
    assert figures["roc_auc"] == pytest.approx(metrics.roc_auc_score(members, scores))
    assert figures["average_precision"] == pytest.approx(
        metrics.average_precision_score(members, scores, average="micro")
    )


def test_a_figure_that_the_rows_cannot_give_is_none():
    figures = measure(np.zeros(3, int), np.eye(2)[[0, 0, 1]], ["normal", "scan"], VERDICTS)
    assert (figures["detection_rate"], figures["roc_auc"], figures["false_alarm_rate"]) == (None, None, 1 / 3)
    assert measure(np.arange(2), np.eye(2), ["a", "b"], {})["false_alarm_rate"] is None


def test_a_class_without_rows_has_no_recall_rather_than_none_found():
    figures = measure(np.zeros(3, int), np.eye(2)[[0, 0, 1]], ["normal", "scan"], {"normal": Verdict.TRUSTED})
    assert figures["classes"]["scan"] == {"rows": 0, "precision": 0, "recall": None, "f1": 0}
    assert (figures["recall"], figures["false_alarm_rate"]) == (None, 1 / 3)


def test_of_the_labels_0_and_1_the_positive_is_1_even_where_it_is_commoner():
    assert measure(np.array([0, 1, 1, 1, 1]), np.eye(2)[[0, 0, 1, 1, 1]], ["0", "1"], {})["recall"] == 0.75


def test_ranking_figures_equal_scikit_learns_when_scores_tie():
    from sklearn.metrics import average_precision_score, roc_auc_score

    from sentinel.training.metrics import average_precision, roc_area

    rng = np.random.default_rng(0)
    scores = rng.random(500).round(1)
    members = rng.random(500) < scores
    assert roc_area(members, scores) == pytest.approx(roc_auc_score(members, scores))
    assert average_precision(members, scores) == pytest.approx(average_precision_score(members, scores))
