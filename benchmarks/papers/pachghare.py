"""The experiments of Pachghare, Khatavkar and Kulkarni.

The training file is labelled, and the test file gives the unlabelled rows. The paper then scores the
training rows, with the pseudo-labelled ones among them, which `compare` rightly does not offer.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.papers import data
from benchmarks.papers.data import CLASSES
from sentinel import Host, Learner, Training
from sentinel.model.classes import verdicts_for
from sentinel.model.preparation import Preparation
from sentinel.training.comparison import compare
from sentinel.training.metrics import measure

BASES = ["adaboost", "naive-bayes", "decision-tree", "bagging", "svm", "ds-adaboost"]
SAMPLE = 10_000
"""Rows of each file for Tables 4 and 5, whose SVM cannot take them all."""

# In per cent: the detection rate and the false-alarm rate. Tables 4, 5 and 9.
PUBLISHED = {
    ("KDD'99", "adaboost"): {"labels only": (97.6424, 0.092), "entropy": (98.0134, 0.0834)},
    ("KDD'99", "naive-bayes"): {"labels only": (92.1764, 0.1), "entropy": (92.748, 0.081)},
    ("KDD'99", "decision-tree"): {"labels only": (99.67, 0.073), "entropy": (99.8527, 0.067)},
    ("KDD'99", "bagging"): {"labels only": (99.6494, 0.079), "entropy": (99.68, 0.072)},
    ("KDD'99", "svm"): {"labels only": (99.52, 0.083), "entropy": (99.57, 0.08)},
    ("KDD'99", "ds-adaboost"): {"labels only": (99.7, 0.06), "entropy": (99.96, 0.055)},
    ("NSL-KDD", "adaboost"): {"labels only": (94.6838, 0.097)},
    ("NSL-KDD", "naive-bayes"): {"labels only": (90.5933, 0.499)},
    ("NSL-KDD", "decision-tree"): {"labels only": (99.7245, 0.15)},
    ("NSL-KDD", "bagging"): {"labels only": (99.7899, 0.27)},
    ("NSL-KDD", "svm"): {"labels only": (97.4574, 0.29)},
    ("NSL-KDD", "ds-adaboost"): {"labels only": (99.8467, 0.089), "entropy": (99.8633, 0.07674)},
}
PUBLISHED_CONFUSION = [
    [108167, 19, 9, 0, 32],
    [21, 391423, 2, 4, 18],
    [14, 0, 2881, 4, 4],
    [2, 0, 0, 47, 4],
    [40, 11, 9, 0, 6877],
]


def whole(name: str) -> pd.DataFrame:
    """Tables 2, 3 and 9, under both readings of the entropy. Nothing in them is random."""
    train, test = map(data.kdd, data.KDD_FILES[name])
    methods = {
        "labels only": {"share": 0},
        "entropy": {},
        "entropy of predictions": {"entropy": "prediction"},
    }
    return pd.DataFrame(_scores(train, test, methods, 0)).assign(data=name)


def sampled(name: str, seeds: int) -> pd.DataFrame:
    """Table 4 or 5."""
    results = []
    for seed in range(seeds):
        train, test = (data.kdd(file).sample(SAMPLE, random_state=seed) for file in data.KDD_FILES[name])
        for base in BASES:
            methods = {"labels only": {"base": base, "share": 0}, "entropy": {"base": base}}
            results += [row | {"classifier": base} for row in _scores(train, test, methods, seed)]
    return pd.DataFrame(results).assign(data=name)


def few_labels(seeds: int) -> pd.DataFrame:
    """Not in the paper: the filter where labels are scarce, scored on held-out rows."""
    learners = {"entropy": "entropy", "entropy of predictions": ("entropy", {"entropy": "prediction"})}
    return compare(data.kdd("nsl-kdd/KDDTrain+_20Percent.txt.gz"), learners, budget=300, seeds=range(seeds))


def _scores(
    train: pd.DataFrame, test: pd.DataFrame, methods: Mapping[str, Mapping[str, Any]], seed: int
) -> Iterator[dict[str, Any]]:
    rows, host = pd.concat([train, test], ignore_index=True), Host()
    truth = pd.Index(CLASSES).get_indexer(rows.pop("label"))
    labelled = np.arange(len(rows)) < len(train)
    for method, settings in methods.items():
        learner = host.create(Learner, "entropy", **settings)
        preparation = Preparation.fit(rows, list(rows), learner.categories)
        x = preparation.transform(rows)
        fitted = learner.build(Training(seed, preparation.categorical)).fit(x, np.where(labelled, truth, -1))
        probabilities = np.zeros((len(x), len(CLASSES)))
        probabilities[:, fitted.classes_] = fitted.predict_proba(x)
        added = fitted.labeled_iter_ > 0
        for scored, mask, answers in (
            ("training rows", labelled | added, fitted.transduction_),
            ("test file", ~labelled, truth),
        ):
            figures = measure(answers[mask], probabilities[mask], CLASSES, verdicts_for(CLASSES, {}))
            yield {name: figures[name] for name in ("accuracy", "detection_rate", "false_alarm_rate")} | {
                "method": method,
                "seed": seed,
                "scored": scored,
                "confusion": json.dumps(figures["confusion"]),
                "pseudo_labels": added.sum(),
                "wrong_pseudo_labels": (fitted.transduction_ != truth)[added].sum(),
            }
