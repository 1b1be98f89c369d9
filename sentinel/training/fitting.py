"""Running a learner, and estimating how good it is with labels only."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sentinel.core.errors import PluginError, SentinelError
from sentinel.host.contracts import Learner, Training
from sentinel.kernels import Array
from sentinel.model.manifest import Estimate
from sentinel.training.metrics import confusion, rates

_FOLDS = 3
_FEWEST, _MOST = 12, 5000
"""Distinct labelled rows for an estimate."""


@dataclass
class Fitted:
    estimator: Any
    present: Array
    """The classes that had labels. The estimator knows them as 0, 1, 2 and so on."""
    pseudo_labels: Array
    """The class of each row that the learner labelled itself."""

    def probabilities(self, x: Array, classes: int) -> Array:
        result = np.zeros((len(x), classes))
        result[:, self.present] = self.estimator.predict_proba(x)
        return result


def fit(learner: Learner, training: Training, x: Array, y: Array) -> Fitted:
    present = np.unique(y[y >= 0])
    trusted = tuple(index for index, code in enumerate(present) if code in training.trusted)
    try:
        with warnings.catch_warnings(action="ignore"):  # few labels make libraries warn of much
            estimator = learner.build(replace(training, trusted=trusted))
            estimator.fit(x, np.where(y < 0, -1, np.searchsorted(present, y)))
            estimator.predict_proba(x[:1])  # or the fault would show later, as one of storing
    except SentinelError:
        raise
    except ValueError as error:
        raise SentinelError(f'The learner "{learner.name}" cannot learn from these rows: {error}') from error
    except Exception as error:
        raise PluginError(f'The learner "{learner.name}" failed: {error!r}') from error
    if not np.array_equal(getattr(estimator, "classes_", range(len(present))), range(len(present))):
        raise PluginError(f'The learner "{learner.name}" must learn each class, and take -1 as unlabelled.')
    given = np.asarray(getattr(estimator, "transduction_", ()))
    given = given[y < 0].astype(int) if len(given) == len(y) else np.empty(0, int)
    return Fitted(estimator, present, present[given[given >= 0]])


@contextmanager
def silenced(learner: Learner) -> Iterator[None]:
    """A learner's warnings are about the fit that the user asked for, not about those that measure it."""
    logger = logging.getLogger(type(learner).__module__.partition(".")[0])
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def estimate(
    fit_on: Callable[[Array], Fitted],
    x: Array,
    y: Array,
    prints: Array,
    groups: Array,
    classes: int,
    seed: int,
) -> Estimate | None:
    """Cross-validate on the distinct labelled rows, or None if they are too few to tell.

    `fit_on` fits the rows at some positions. Rows with one fingerprint or of one group share a fold.
    """
    table = pd.DataFrame({"y": y, "print": prints, "group": groups})[y >= 0].drop_duplicates(["y", "print"])
    table["group"] = table.groupby("print")["group"].transform("first")
    table = table.sample(min(len(table), _MOST), random_state=seed)
    leaders = table.drop_duplicates("group").sort_values("y", kind="stable")
    if len(leaders) < _FEWEST or (leaders["y"].value_counts() >= _FOLDS).sum() < 2:
        return None
    folds = table["group"].map(pd.Series(np.arange(len(leaders)) % _FOLDS, leaders["group"])).to_numpy()
    rows, predicted = table.index.to_numpy(), np.empty(len(table), int)
    for fold in range(_FOLDS):
        held = folds == fold
        try:
            fitted = fit_on(rows[~held])
        except SentinelError:  # the learner has fitted all the labels, so a fold has too few for it
            return None
        predicted[held] = fitted.probabilities(x[rows[held]], classes).argmax(axis=1)
    matrix = confusion(y[rows], predicted, classes)
    f1 = rates(matrix)[2][matrix.any(axis=1)].mean()
    return Estimate(accuracy=float(np.trace(matrix) / len(rows)), f1=float(f1), rows=len(rows))
