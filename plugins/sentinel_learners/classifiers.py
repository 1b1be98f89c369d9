"""The classifiers that can be chosen by name."""

from importlib import import_module
from typing import Any

from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV

from sentinel_learners.errors import LearnerError

NAMED: dict[str, tuple[str, dict[str, Any]]] = {
    "adaboost": ("sklearn.ensemble.AdaBoostClassifier", {}),
    "bagging": ("sklearn.ensemble.BaggingClassifier", {}),
    "decision-tree": ("sklearn.tree.DecisionTreeClassifier", {}),
    "ds-adaboost": ("sentinel_learners.adaboost.DSAdaBoostClassifier", {}),
    "extra-trees": ("sklearn.ensemble.ExtraTreesClassifier", {}),
    "gradient-boosting": ("sklearn.ensemble.GradientBoostingClassifier", {}),
    "logistic": ("sklearn.linear_model.LogisticRegression", {"max_iter": 300}),
    "mlp": ("sklearn.neural_network.MLPClassifier", {}),
    "naive-bayes": ("sklearn.naive_bayes.GaussianNB", {}),
    # Few labels mean fewer rows than features, where only a shrunk covariance can be inverted.
    "qda": (
        "sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis",
        {"solver": "eigen", "shrinkage": 0.1, "tol": 1e-12},
    ),
    "random-forest": ("sklearn.ensemble.RandomForestClassifier", {}),
    "svm": ("sklearn.svm.SVC", {}),
    # The usual minimum weight of a leaf allows no split among a handful of rows, and the usual
    # method cuts at a labelled value instead of halfway between two.
    "xgboost": ("xgboost.XGBClassifier", {"n_jobs": 1, "min_child_weight": 0.1, "tree_method": "exact"}),
}


def classifier(choice: Any, seed: int) -> Any:
    """An unfitted classifier from a name or an object. Any seed that it leaves open becomes `seed`."""
    made = _named(choice) if isinstance(choice, str) else clone(choice)
    settings = made.get_params()
    seeds = [key for key in settings if key.split("__")[-1] == "random_state" and settings[key] is None]
    made.set_params(**dict.fromkeys(seeds, seed))  # a FrozenEstimator's returns nothing
    return made


def name_of(choice: Any) -> str:
    return choice if isinstance(choice, str) else type(choice).__name__


def _named(name: str) -> Any:
    if name not in NAMED:
        raise LearnerError(f'There is no classifier "{name}". Choose from: {", ".join(NAMED)}.')
    path, settings = NAMED[name]
    module, _, kind = path.rpartition(".")
    made = getattr(import_module(module), kind)(**settings)
    if name == "svm":
        # Its probabilities are calibrated on its training rows, because a class may have only one.
        return CalibratedClassifierCV(made, cv=[(slice(None), slice(None))], ensemble=True)
    return made
