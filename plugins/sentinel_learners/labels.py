"""Checks an estimator's input, and tells labelled rows from unlabelled ones."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_consistent_length, column_or_1d, validate_data

from sentinel.kernels import Array
from sentinel_learners.errors import LearnerError

UNLABELLED = -1
FLOATS = [np.float64, np.float32]


def checked_input(estimator: Any, X: Any, y: Any) -> tuple[Array, Array, Array]:
    """The matrix, the classes, and each row's place among the classes or UNLABELLED.

    -1 is no label. Among text labels, neither are "-1", blank and missing values.
    """
    if y is None:
        raise LearnerError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    x = validate_data(estimator, X, dtype=FLOATS, order="C")
    labels = column_or_1d(np.asarray(y), warn=True)
    check_consistent_length(x, labels)
    if labels.dtype.kind in "OU":
        text = pd.Series(labels, dtype=object)
        known = ~(text.isna() | text.astype(str).str.strip().isin(["", "-1", "-1.0"])).to_numpy()
    else:
        known = labels != UNLABELLED
    assert_all_finite(labels[known], input_name="y")
    check_classification_targets(labels[known])
    classes, places = np.unique(labels[known], return_inverse=True)
    require_two_classes(len(classes))
    codes = np.full(len(x), UNLABELLED)
    codes[known] = places
    return x, classes, codes


def require_two_classes(found: int) -> None:
    if found < 2:
        raise LearnerError(
            f"{'The labelled rows have only one class' if found else 'No row is labelled with a class'}. "
            "Label rows of at least two classes, such as normal traffic and an attack."
        )


def transduction(classes: Array, codes: Array) -> Array:
    """Each row's class, or -1."""
    labels = classes if classes.dtype.kind in "if" else classes.astype(object)
    return np.where(codes == UNLABELLED, UNLABELLED, labels[codes])
