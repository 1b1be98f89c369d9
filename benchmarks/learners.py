"""The learners' speed beside scikit-learn's, and MST's memory. Run from the project's root:

SENTINEL_DATA=FOLDER python -m benchmarks.learners [adaboost] [st] [mst] [--rows N]

Everything runs on one thread, after a small fit that loads the kernels. It exits 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier
from sklearn.semi_supervised import SelfTrainingClassifier
from threadpoolctl import threadpool_limits

from benchmarks.papers.data import CLASSES, KDD_FILES, kdd
from sentinel.kernels import Array
from sentinel.model.preparation import Preparation
from sentinel.training.comparison import draw_labels
from sentinel_learners import DSAdaBoostClassifier, STClassifier

STUMPS = 200
TREES, THRESHOLD, ROUNDS = 20, 0.76, 5
"""No share of twenty trees equals the threshold, at which scikit-learn leaves a row out and ST takes it."""

# A child's peak memory counts from its parent's, so a small process starts the command.
PEAK_OF = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def training_rows(name: str, rows: int | None) -> tuple[pd.DataFrame, Array]:
    table = kdd(KDD_FILES[name][0])
    table = table.sample(rows, random_state=0) if rows else table
    return table.drop(columns="label"), pd.Index(CLASSES).get_indexer(table["label"])


def seconds(estimator: Any, x: Array, y: Array) -> float:
    some = np.r_[np.unique(y, return_index=True)[1], :200]
    clone(estimator).fit(x[some], y[some])
    started = time.perf_counter()
    estimator.fit(x, y)
    return time.perf_counter() - started


def adaboost(rows: int | None) -> bool:
    """Five classes of KDDTrain+. scikit-learn gets category codes too: one-hot columns would slow it."""
    table, y = training_rows("NSL-KDD", rows)
    preparation = Preparation.fit(table, list(table), "codes")
    x, held = preparation.transform(table), draw_labels(y, 0.2, 0)
    ours = DSAdaBoostClassifier(STUMPS, categorical=preparation.categorical)
    theirs = AdaBoostClassifier(n_estimators=STUMPS, random_state=0)
    quick, slow = (seconds(model, x[~held], y[~held]) for model in (ours, theirs))
    accuracy, peer = (model.score(x[held], y[held]) for model in (ours, theirs))
    print(
        f"DS-AdaBoost, {STUMPS} stumps on {(~held).sum():,} rows: {slow / quick:.1f}x (10x needed); "
        f"{quick:.2f} s against {slow:.2f} s; held-out accuracy {accuracy:.2%} against {peer:.2%}"
    )
    return bool(slow / quick >= 10 and accuracy >= peer)


def st(rows: int | None) -> bool:
    table, truth = training_rows("KDD'99", rows)
    x = Preparation.fit(table, list(table)).transform(table)
    y = np.where(draw_labels(truth, 0.01, 0), truth, -1)
    base = ExtraTreesClassifier(TREES, random_state=0)
    ours = STClassifier(base, threshold=THRESHOLD, rounds=ROUNDS)
    theirs = SelfTrainingClassifier(base, threshold=THRESHOLD, max_iter=ROUNDS)
    quick, slow = (seconds(model, x, y) for model in (ours, theirs))
    print(
        f"ST, {TREES} extra trees on {len(x):,} rows, 1% labelled: {slow / quick:.1f}x (2x needed); "
        f"{quick:.2f} s against {slow:.2f} s; {len(ours.thresholds_)} rounds against {theirs.n_iter_}; "
        f"the same label on {(ours.transduction_ == theirs.transduction_).mean():.3%} of the rows"
    )
    return slow / quick >= 2


def mst(rows: int | None) -> bool:
    """The whole command, from reading the CSV file to saving the model."""
    table, y = training_rows("KDD'99", rows)
    labels = pd.Series(np.take(CLASSES, y), table.index).where(draw_labels(y, 0.01, 0))
    with tempfile.TemporaryDirectory() as folder:
        table.assign(label=labels).to_csv(Path(folder, "rows.csv"), index=False)
        words = [sys.executable, "-m", "sentinel", "train", "rows.csv", "--learner", "mst", "-o", "model"]
        started = time.perf_counter()
        output = subprocess.check_output(
            [sys.executable, "-c", PEAK_OF, *words], cwd=folder, env=os.environ | {"OMP_NUM_THREADS": "1"}
        )
    peak = int(output) * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(
        f"MST, sentinel train on {len(table):,} rows, 1% labelled: {peak:.2f} GB at most (2 GB allowed); "
        f"{time.perf_counter() - started:.0f} s"
    )
    return peak <= 2


if __name__ == "__main__":
    known = {measure.__name__: measure for measure in (adaboost, st, mst)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("only", nargs="*", help="what to measure (default: all)")
    parser.add_argument("--rows", type=int, help="take a sample of this many rows, for a trial")
    options = parser.parse_args()
    if unknown := set(options.only) - set(known):
        parser.error(f"{', '.join(unknown)}: choose from {', '.join(known)}")
    with threadpool_limits(1):
        held = [measure(options.rows) for name, measure in known.items() if name in (options.only or known)]
    sys.exit(not all(held))
