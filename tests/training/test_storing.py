import copy
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest
import skops.io
from sklearn import ensemble, linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from sentinel import Host, SentinelError, hookimpl
from sentinel.model import opaque
from sentinel.model.model import Model
from sentinel.training.storing import stored
from sentinel.training.training import train
from sentinel_learners.st import STClassifier
from tests.training.flows import Supervised, few, flows

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RNG = np.random.default_rng(0)
X, FRESH = RNG.normal(size=(2, 600, 4)).round(1).astype(np.float32)  # rounded, so that values hit thresholds
Y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2] + RNG.normal(size=600) / 2, [-0.5, 0.5])
PLAIN = [
    DecisionTreeClassifier(),
    DecisionTreeClassifier(min_samples_split=1000),
    ensemble.RandomForestClassifier(5),
    ensemble.ExtraTreesClassifier(5, max_leaf_nodes=30),
    ensemble.BaggingClassifier(max_features=0.6),
    ensemble.AdaBoostClassifier(n_estimators=10),
    ensemble.GradientBoostingClassifier(n_estimators=5),
    ensemble.HistGradientBoostingClassifier(max_iter=5),
    XGBClassifier(n_estimators=5, n_jobs=1),
    XGBClassifier(n_estimators=5, n_jobs=1, tree_method="exact", gamma=3),
    linear_model.LogisticRegression(),
    linear_model.SGDClassifier(loss="log_loss", alpha=0.1),
    LinearDiscriminantAnalysis(),
    MLPClassifier((5, 4), max_iter=5),
    ensemble.VotingClassifier(
        [("a", DecisionTreeClassifier()), ("b", LinearDiscriminantAnalysis())], voting="soft", weights=[1, 3]
    ),
]
TIED = [
    GaussianNB(),
    KNeighborsClassifier(),
    CalibratedClassifierCV(SVC(), cv=2),
    MLPClassifier((5,), activation="tanh", max_iter=5),
    make_pipeline(StandardScaler(), ensemble.RandomForestClassifier(3)),
]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("classifier", PLAIN + TIED, ids=lambda item: type(item).__name__)
def test_a_stored_classifier_gives_its_own_probabilities_on_new_rows(classifier, classes):
    estimator = Supervised(classifier).build(None).fit(X, Y.clip(0, classes - 1))
    scorer = stored(estimator, Supervised(), X, classes)
    assert isinstance(scorer, opaque.Opaque) == any(classifier is tied for tied in TIED)
    assert scorer.predict_proba(FRESH) == pytest.approx(estimator.predict_proba(FRESH), abs=1e-5)


@pytest.mark.parametrize(
    ("learner", "settings"),
    [
        *((name, {}) for name in ("auto", "mst", "ds-adaboost", "entropy")),
        *(("st", {"base": base, "rounds": 1}) for base in ("extra-trees", "qda", "svm", "ds-adaboost")),
    ],
)
def test_every_learners_model_survives_save_and_load(learner, settings):
    model = train(few(flows()), learner=learner, settings=settings, baseline=False)
    model.save("m")
    fresh = flows(seed=1)
    assert Model.load("m").predict(fresh).equals(model.predict(fresh))
    assert (model.predict(fresh)["predicted"] == fresh["label"]).mean() > 0.8


def test_a_model_tied_to_a_library_says_so_and_is_refused_by_another_version(caplog, monkeypatch):
    train(flows(), learner=Supervised(GaussianNB())).save("m")
    assert "tied to scikit-learn" in caplog.text
    monkeypatch.setattr(opaque, "version", lambda name: "99.0")
    with pytest.raises(SentinelError, match=r"tied to scikit-learn .* 99\.0 is installed"):
        Model.load("m")


@dataclass
class Centres:
    means: np.ndarray

    def predict_proba(self, x):
        return np.eye(len(self.means))[((x[:, None] - self.means) ** 2).sum(axis=2).argmin(axis=1)]


class OwnFormat(Supervised):
    name = "own"

    def build(self, training):
        return KNeighborsClassifier(1)

    def dump(self, estimator):
        return np.column_stack([estimator._y, estimator._fit_X]).astype(np.float64).tobytes()

    def load(self, data):
        rows = np.frombuffer(data).reshape(3, -1)
        return Centres(rows[rows[:, 0].argsort(), 1:])


class OwnPlugin:
    @hookimpl
    def sentinel_learners(self):
        return [OwnFormat]


def test_a_learners_own_format_is_used_and_needs_that_learner():
    host = Host(plugins={"owns": OwnPlugin()})
    model = train(flows(3), host=host, learner="own")
    model.save("m")
    assert list(Model.load("m", host).predict(flows(3))["predicted"]) == ["normal", "scan", "flood"]
    with pytest.raises(SentinelError, match='needs the learner "own"'):
        Model.load("m")


def test_a_model_that_could_not_be_loaded_safely_is_refused_when_it_is_trained():
    with pytest.raises(SentinelError, match="cannot be stored safely"):
        train(flows(), learner=Supervised(make_pipeline(FunctionTransformer(np.sin), GaussianNB())))


@pytest.mark.parametrize(("field", "value"), [("left_child", 10**6), ("right_child", 0), ("feature", 4)])
def test_hostile_tree_arrays_inside_skops_are_refused(field, value):
    pipeline = make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=2)).fit(X, Y)
    state = copy.deepcopy(pipeline[-1].tree_.__getstate__())
    state["nodes"][field][0] = value
    pipeline[-1].tree_.__setstate__(state)
    with pytest.raises(ValueError, match="a tree"):
        opaque.unpack(skops.io.dumps(pipeline), None)


def test_other_arrays_that_compiled_code_would_believe_are_refused():
    machine, bare = SVC().fit(X, Y), ensemble.BaggingClassifier(n_estimators=1).fit(X, Y)
    machine._n_support = machine._n_support * 1000
    bare.estimators_ = [bare.estimators_[0].tree_]
    boosted = make_pipeline(ensemble.GradientBoostingClassifier(n_estimators=1)).fit(X, Y)
    for hostile, cause in (machine, "malformed"), (bare, "no estimator"), (boosted, "not known to be safe"):
        with pytest.raises(ValueError, match=cause):
            opaque.unpack(skops.io.dumps(hostile), None)


def test_an_estimator_from_a_file_starts_no_processes_and_is_no_compression_bomb():
    estimator = ensemble.BaggingClassifier(GaussianNB(), 2).fit(X, Y).set_params(n_jobs=999, verbose=9)
    loaded = opaque.unpack(skops.io.dumps(estimator), None)
    assert (loaded.n_jobs, loaded.verbose) == (None, 0)
    with pytest.raises(ValueError, match="compressed"):
        opaque.unpack(skops.io.dumps(estimator, compression=zipfile.ZIP_DEFLATED), None)


FROZEN = [ensemble.RandomForestClassifier(3), GaussianNB(), KNeighborsClassifier()]


@pytest.mark.parametrize("inner", FROZEN, ids=lambda item: type(item).__name__)
def test_a_frozen_classifier_is_stored_alone_or_as_a_part(inner):
    frozen = FrozenEstimator(inner.fit(X, Y))
    for estimator in frozen, CalibratedClassifierCV(frozen).fit(X, Y), STClassifier(frozen).fit(X, Y):
        scorer = stored(estimator, Supervised(), X, 3)
        assert scorer.predict_proba(FRESH) == pytest.approx(estimator.predict_proba(FRESH), abs=1e-5)


def test_freezing_hides_no_hostile_array():
    machine = SVC().fit(X, Y)
    machine._n_support = machine._n_support * 1000
    with pytest.raises(ValueError, match="malformed"):
        opaque.unpack(skops.io.dumps(FrozenEstimator(machine)), None)


def test_a_search_is_stored_as_its_best_classifier():
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 3]}, cv=2).fit(X, Y)
    scorer = stored(search, Supervised(), X, 3)
    assert scorer.predict_proba(FRESH) == pytest.approx(search.predict_proba(FRESH), abs=1e-5)


@pytest.mark.parametrize("wrap", [lambda base: base, STClassifier], ids=["alone", "self-trained"])
@pytest.mark.parametrize(
    ("classifier", "blamed"),
    [
        (NearestCentroid(), r"it holds a \S+NearestCentroid,"),
        (make_pipeline(XGBClassifier(n_estimators=1)), r"its Pipeline holds a \S+XGBClassifier,"),
        (make_pipeline(SelectKBest(k=2), GaussianNB()), r"its SelectKBest holds the function \S+f_classif"),
    ],
)
def test_a_refusal_names_the_part_that_cannot_be_stored(wrap, classifier, blamed):
    with pytest.raises(SentinelError, match=blamed):
        stored(wrap(classifier).fit(X, Y), Supervised(), X, 3)


def test_arrays_that_agree_only_on_the_training_rows_are_not_taken_for_the_model():
    with pytest.raises(SentinelError, match="SGDClassifier"):
        train(flows(), learner=Supervised(linear_model.SGDClassifier(loss="modified_huber", random_state=0)))


def test_a_classifier_without_probabilities_is_blamed_and_not_the_storing():
    with pytest.raises(SentinelError, match=r'"supervised" failed: .*predict_proba'):
        train(flows(), learner=Supervised(SVC()))
