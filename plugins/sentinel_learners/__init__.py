"""The bundled learners.

Their scikit-learn estimators can be imported from here. They load on first use, because every
command imports this module.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sentinel import Learner, hookimpl
from sentinel_learners.auto import Auto
from sentinel_learners.papers import MST, ST, DSAdaBoost, Entropy

if TYPE_CHECKING:
    from sentinel_learners.adaboost import DSAdaBoostClassifier
    from sentinel_learners.auto_classifier import AutoClassifier
    from sentinel_learners.entropy import EntropyClassifier
    from sentinel_learners.mst import MSTClassifier
    from sentinel_learners.st import STClassifier

__all__ = ["AutoClassifier", "DSAdaBoostClassifier", "EntropyClassifier", "MSTClassifier", "STClassifier"]

SENTINEL_API = 1

_MODULES = {
    "AutoClassifier": "auto_classifier",
    "DSAdaBoostClassifier": "adaboost",
    "EntropyClassifier": "entropy",
    "MSTClassifier": "mst",
    "STClassifier": "st",
}


@hookimpl
def sentinel_learners() -> list[type[Learner]]:
    return [Auto, ST, MST, DSAdaBoost, Entropy]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
