"""How good predictions are. Every figure is a share from 0 to 1, or None where it is not defined."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sentinel.core.findings import Verdict
from sentinel.kernels import Array

HEADLINES = {
    "accuracy": "Accuracy",
    "detection_rate": "Detection rate",
    "false_alarm_rate": "False-alarm rate",
    "average_precision": "Average precision",
    "roc_auc": "ROC AUC",
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
}


def confusion(truth: Array, predicted: Array, classes: int) -> Array:
    """Counts, with a row for each true class."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def rates(matrix: Array) -> Array:
    """Precision, recall and F1 of each class."""
    hits, true, called = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)
    return np.array([hits / called.clip(1), hits / true.clip(1), 2 * hits / (true + called).clip(1)])


# scikit-learn has the next two, but importing it would double the time of `evaluate`.
def roc_area(members: Array, scores: Array) -> float:
    """The chance that a member outscores a row that is not one. A tie counts half."""
    hits, others = np.sort(scores[members]), np.sort(scores[~members])
    return float((others.searchsorted(hits) + others.searchsorted(hits, "right")).mean() / 2 / len(others))


def average_precision(members: Array, scores: Array) -> float:
    """The mean, over the members, of the precision among the rows that score at least as high."""
    hits, everyone = np.sort(scores[members]), np.sort(scores)
    return float(
        np.mean((len(hits) - hits.searchsorted(hits)) / (len(everyone) - everyone.searchsorted(hits)))
    )


def measure(
    truth: Array, probabilities: Array, classes: Sequence[str], verdicts: Mapping[str, Verdict | None]
) -> dict[str, Any]:
    """The six metrics of Hossain and Haque, the rates of Pachghare et al., and each class's figures.

    With two classes, the positive one is the attack, or else "1", or else the rarer. With more, average
    precision is the micro average, and the others are means over the classes. An attack is any class not
    trusted.
    """
    matrix = confusion(truth, probabilities.argmax(axis=1), len(classes))
    true, each = matrix.sum(axis=1), rates(matrix)
    attack = np.array([verdicts.get(name) != Verdict.TRUSTED for name in classes])
    scored = np.flatnonzero(true + matrix.sum(axis=0))
    ranked = np.arange(len(classes))
    if len(classes) == 2:
        second = list(classes) == ["0", "1"] or true[1] <= true[0]
        scored = ranked = np.array([attack.argmax() if attack.sum() == 1 else int(second)])
    members = truth[:, None] == ranked
    areas = [roc_area(truth == c, probabilities[:, c]) for c in ranked if 0 < true[c] < len(truth)]
    precision, recall, f1 = each[:, scored].mean(axis=1).tolist() if true[scored].any() else [None] * 3
    called = matrix.sum(axis=0)
    shown = np.where([called, true, called + true], each, np.array(None))

    def flagged(among: Array) -> float | None:
        known = true[among].any() and not attack.all()
        return float(matrix[among][:, attack].sum() / true[among].sum()) if known else None

    return {
        "accuracy": float(np.trace(matrix) / len(truth)),
        "detection_rate": flagged(attack),
        "false_alarm_rate": flagged(~attack),
        "average_precision": average_precision(members.ravel(), probabilities[:, ranked].ravel())
        if members.any()
        else None,
        "roc_auc": float(np.mean(areas)) if areas else None,
        "f1": f1,
        "precision": precision,
        "recall": recall,
        "classes": {
            name: {"rows": int(count), **dict(zip(("precision", "recall", "f1"), row.tolist(), strict=True))}
            for name, count, row in zip(classes, true, shown.T, strict=True)
        },
        "confusion": matrix.tolist(),
    }
