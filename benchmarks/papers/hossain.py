"""The experiments of Hossain and Haque (2020)."""

from pathlib import Path

import pandas as pd

from benchmarks.papers import data
from sentinel.training.comparison import compare

CLASSIFIERS = ["extra-trees", "gradient-boosting", "naive-bayes", "logistic", "qda", "svm"]
# 3% of the rows; 9% of glass and 5% of iris.
UCI_LABELS = {"adult": 1465, "balance": 18, "breast-cancer": 17, "car": 51, "glass": 19, "iris": 7}
ADULT_ROWS = 4000
"""ST refits an SVM forty times, which on all 48,842 rows takes hours."""
OBS_PUBLISHED = {(2, 23): 0.9932, (3, 33): 0.8945, (4, 150): 0.8054, (4, 538): 0.9907}


def classifiers(name: str) -> list[str]:
    """Nineteen labels leave a class of glass with one row, on which QDA cannot be fitted."""
    return [choice for choice in CLASSIFIERS if (name, choice) != ("glass", "qda")]


def published() -> pd.DataFrame:
    """The lines of the paper's Tables 2 to 7 that can be run."""
    table = pd.read_csv(Path(__file__).with_name("published.csv"))
    return table[[row.classifier in classifiers(row.data) for row in table.itertuples()]]


def uci(name: str, seeds: int) -> pd.DataFrame:
    """One of Tables 2 to 7. Like the paper, it scores the unlabelled rows."""
    table = data.uci(name)
    learners = {f"{choice} ST": ("st", {"base": choice}) for choice in classifiers(name)}
    learners |= {f"{choice} MST": ("mst", {"final": choice}) for choice in classifiers(name)}
    results = pd.concat(
        compare(
            table.sample(min(len(table), ADULT_ROWS), random_state=seed, ignore_index=True),
            learners,
            budget=UCI_LABELS[name],
            seeds=[seed],
            split="unlabelled",
        )
        for seed in range(seeds)
    )
    results[["classifier", "method"]] = results.pop("learner").str.split(expand=True)
    # Without unlabelled rows, ST and MST are the same classifier.
    results = results[~results.labels_only | (results.method == "ST")]
    return results.assign(data=name, method=results.method.mask(results.labels_only, "labels only"))


def obs(seeds: int) -> pd.DataFrame:
    """Table 8, scored the paper's way and on the rows that copy no labelled row."""
    return pd.concat(
        compare(data.obs(classes), ["mst"], budget=labels, seeds=range(seeds), split=split).assign(
            classes=classes, split=split, published=published
        )
        for (classes, labels), published in OBS_PUBLISHED.items()
        for split in ("unlabelled", "unseen")
    )
