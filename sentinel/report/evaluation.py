"""The page of `evaluate --report`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from sentinel.kernels import Array
from sentinel.report.page import write_page
from sentinel.report.plots import curves
from sentinel.training.evaluation import Scored
from sentinel.training.metrics import HEADLINES, average_precision, roc_area

CURVES, MATRIX = 12, 30
"""The most classes with curves, and in the confusion matrix: the commonest."""


def write_evaluation(
    path: Path,
    scored: Scored,
    result: dict[str, Any],
    model: Path,
    inputs: Sequence[Path],
    figure: Callable[[str, float | None], str],
) -> None:
    """`result` is `scored.figures()`, and `figure` spells a metric's value."""
    truth, probabilities = scored.truth, {"model": scored.probabilities}
    if scored.baseline is not None:
        probabilities["labels_only"] = scored.baseline
    names, matrix = list(result["classes"]), np.array(result["confusion"])
    common = np.argsort(-matrix.sum(axis=0) - matrix.sum(axis=1), kind="stable")
    shown, true = np.sort(common[:MATRIX]), matrix.sum(axis=1)
    ranked = [code for code in common.tolist() if 0 < true[code] < len(truth)][:CURVES]
    write_page(
        path,
        "evaluation.html",
        result=result,
        model=model,
        inputs=inputs,
        headlines=HEADLINES,
        figure=figure,
        names=[names[code] for code in shown],
        matrix=[[(int(n), n / max(true[code], 1)) for n in matrix[code, shown]] for code in shown],
        plots={
            names[code]: _plots(truth == code, {side: p[:, code] for side, p in probabilities.items()})
            for code in sorted(ranked)
        },
    )


def _plots(members: Array, scores: Mapping[str, Array]) -> dict[str, Any]:
    """One class against the rest."""
    ends, roc, precision = np.array([0, 1]), {}, {}
    roc["chance"], precision["chance"] = (ends, ends), (ends, np.full(2, members.mean()))
    for side in reversed(list(scores)):  # the model is drawn last, on top
        roc[side] = roc_curve(members, scores[side])[:2]
        exact, found, _ = precision_recall_curve(members, scores[side])
        # Steps, as average precision sums them: a slope between two thresholds would flatter.
        precision[side] = np.repeat(found, 2)[1:-1], np.repeat(exact, 2)[:-2]
    return {
        "roc": curves(roc),
        "precision": curves(precision),
        "auc": roc_area(members, scores["model"]),
        "ap": average_precision(members, scores["model"]),
    }
