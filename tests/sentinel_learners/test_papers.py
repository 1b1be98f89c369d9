"""What holds for all four of the papers' learners."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_classifiers_classes, check_estimator

from sentinel import Host, Learner, SentinelError, Training
from sentinel.model.model import Model
from sentinel.training.training import train
from sentinel_learners import DSAdaBoostClassifier, EntropyClassifier, MSTClassifier, STClassifier
from sentinel_learners.classifiers import NAMED

FOREST = ExtraTreesClassifier(5)
PANEL = (FOREST, "naive-bayes", "qda", "logistic")
SELF_TRAINERS = [
    STClassifier(FOREST, rounds=3, random_state=0),
    MSTClassifier(FOREST, first=PANEL, second=PANEL[1:], random_state=0),
    EntropyClassifier(DSAdaBoostClassifier(20)),
]
X, TRUTH = make_blobs(120, centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
Y = np.where(np.arange(120) < 15, TRUTH, -1)


@pytest.fixture(params=[*SELF_TRAINERS, DSAdaBoostClassifier(20)], ids=lambda learner: type(learner).__name__)
def learner(request):
    return clone(request.param)


def test_passes_the_estimator_checks_of_scikit_learn(learner):
    # One check uses -1 as a class, except for scikit-learn's own semi-supervised estimators, by name.
    check_estimator(learner, expected_failed_checks={"check_classifiers_classes": "-1"}, on_skip=None)
    check_classifiers_classes("SelfTrainingClassifier", learner)


def test_works_in_a_pipeline_and_survives_pickling(learner):
    pipeline = make_pipeline(StandardScaler(), learner).fit(X, Y)
    assert pickle.loads(pickle.dumps(pipeline)).score(X, TRUTH) > 0.9


def test_records_agree_with_each_other_and_keep_the_given_labels(learner):
    given = Y.copy()
    learner.fit(X, given)
    assert (given == Y).all()
    assert (learner.transduction_[:15] == Y[:15]).all()
    assert ((learner.labeled_iter_ == 0) == (Y != -1)).all()
    assert ((learner.labeled_iter_ == -1) == (learner.transduction_ == -1)).all()


@pytest.mark.parametrize("blank", [-1, "-1", "", " ", None, np.nan])
def test_among_text_labels_blank_and_minus_one_never_become_classes(learner, blank):
    labels = np.array(["dos", "normal", "probe", blank], object)[Y]
    assert learner.fit(X, labels).classes_.tolist() == ["dos", "normal", "probe"]
    assert set(learner.transduction_) <= {"dos", "normal", "probe", -1}


@pytest.mark.parametrize(("label", "cause"), [(1, "only one class"), (-1, "No row is labelled")])
def test_fewer_than_two_classes_is_a_clear_error(learner, label, cause):
    with pytest.raises(SentinelError, match=cause):
        learner.fit(X, np.where(Y == -1, -1, label))


def test_one_label_for_each_class_and_a_constant_column_are_enough(learner):
    x = np.column_stack([np.r_[[[0, 0], [6, 0], [0, 6]], X], np.ones(123)])
    assert learner.fit(x, [0, 1, 2] + [-1] * 120).score(x[3:], TRUTH) > 0.8


def test_without_unlabelled_rows_it_is_a_plain_classifier(learner):
    assert learner.fit(X, TRUTH).score(X, TRUTH) > 0.95
    assert not learner.labeled_iter_.any()


def test_conflicting_labels_on_one_row_go_to_the_majority(learner):
    x = np.r_[[[9, 9]] * 4, X]
    assert learner.fit(x, [1, 2, 2, 2, *Y]).predict([[9, 9]]) == [2]


def test_rows_that_are_all_alike_give_probabilities(learner):
    probabilities = learner.fit(np.ones((30, 2)), [0, 1, 1] + [-1] * 27).predict_proba([[1, 1]])
    assert probabilities.sum() == pytest.approx(1)
    assert probabilities.argmax() == 1


@pytest.mark.parametrize(
    "learner",
    [
        STClassifier(GaussianNB(), threshold=0.5),
        MSTClassifier(first=["naive-bayes"], second=["naive-bayes"]),
        EntropyClassifier(GaussianNB(), share=1, deviations=100),
    ],
)
def test_pseudo_labels_never_outvote_an_analysts_label_on_the_same_row(learner):
    # Naive Bayes takes the row at 0 for class 0, although it is labelled 1.
    x = np.array([-0.1, 0.1, 5, 6, 7, 0, 0, 0, 0.05, 6.5])[:, None]
    fitted = clone(learner).fit(x, [0, 0, 1, 1, 1, 1, -1, -1, -1, -1])
    assert fitted.transduction_[5:].tolist() == [1, -1, -1, 0, 1]


@pytest.mark.parametrize("name", ["st", "mst", "entropy"])
def test_the_seed_alone_decides_the_result(name):
    settings = {"st": {"rounds": 2}, "mst": {}, "entropy": {"base": "extra-trees"}}[name]
    plugin = Host().create(Learner, name, **settings)
    first, again, other = (plugin.build(Training(seed)).fit(X, Y).predict_proba(X + 2) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("name", NAMED)
def test_every_named_classifier_can_be_a_base_with_text_labels_and_copies(name):
    labels = np.array(["a", "b", "c", ""])[Y]
    fitted = STClassifier(name, rounds=1, random_state=0).fit(np.r_[X, X], np.r_[labels, labels])
    assert fitted.score(X, np.array(list("abc"))[TRUTH]) > 0.85


@pytest.mark.parametrize(
    ("learner", "cause"),
    [
        (STClassifier("forest"), 'no classifier "forest". Choose from: adaboost'),
        (STClassifier(LinearSVC()), "LinearSVC gives no probabilities"),
        (STClassifier("qda"), "cannot be fitted on these labels: y has only 1 sample"),
        (STClassifier(threshold=90), '"threshold" is 90'),
        (MSTClassifier(first=["forest"]), 'no classifier "forest"'),
        (MSTClassifier(second=[]), '"second" is'),
        (MSTClassifier(step=0), '"step" is 0'),
        (EntropyClassifier(share=6), '"share" is 6'),
        (DSAdaBoostClassifier(0), '"stumps" is 0'),
        (DSAdaBoostClassifier(categorical=[2]), "column numbers below 2"),
        (DSAdaBoostClassifier(categorical=[0]), "whole numbers"),
    ],
)
def test_a_setting_that_cannot_work_is_named(learner, cause):
    with pytest.raises(SentinelError, match=cause):
        learner.fit(X, [0, 1] + [-1] * 118)


def test_progress_is_told_of_each_round():
    said = []
    Host().create(Learner, "st", base="logistic", rounds=2).build(Training(progress=said.append)).fit(X, Y)
    assert [message.split(":")[0] for message in said] == ["Round 1", "Round 2"]


def test_registering_imports_nothing_heavy():
    code = (
        "import sys, sentinel_learners; print(*{'sklearn', 'xgboost', 'numba', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("ds-adaboost", {"normal_share": 0.7}),
        ("entropy", {"stumps": 30}),
        ("entropy", {"base": "logistic", "entropy": "prediction"}),
        *(("mst", {"final": final, "first": ["logistic"], "second": ["logistic"]}) for final in NAMED),
    ],
    ids=str,
)
def test_a_model_survives_saving_and_loading(name, settings):
    table = pd.DataFrame(
        {"size": X[:, 0], "rate": X[:, 1], "service": np.take(["ssh", "http", "dns"], TRUTH)}
    )
    labels = np.take(["dos", "normal", "probe", ""], Y)
    model = train([table.assign(label=labels)], host=Host(), learner=name, settings=settings, baseline=False)
    model.save(Path("model"))
    table.loc[0, "service"] = "unseen"
    predictions = Model.load(Path("model")).predict(table)
    assert predictions.equals(model.predict(table))
    assert (predictions["predicted"] == np.take(["dos", "normal", "probe"], TRUTH)).mean() > 0.9
