"""Rows a second that a stored forest scores, beside scikit-learn's own prediction with the same trees.

python -m benchmarks.scoring TABLE [--rows N] [--trees N] [--leaves N]

TABLE has a label column, such as NSL-KDD's KDDTrain+.txt. One thread each, in CPU time, best of three.
"""

import argparse
import time
import timeit
from dataclasses import dataclass
from typing import Any

from sklearn.ensemble import ExtraTreesClassifier

from sentinel import Learner, Training
from sentinel.tables import TableOptions, read_table
from sentinel.training.training import train


@dataclass
class Given(Learner):
    name = "given"
    forest: Any

    def build(self, training: Training) -> Any:
        return self.forest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--trees", type=int, default=32)
    parser.add_argument("--leaves", type=int, default=1024)
    args = parser.parse_args()
    table = read_table(args.table)
    forest = ExtraTreesClassifier(args.trees, max_leaf_nodes=args.leaves, random_state=0)
    options = TableOptions(kdd_classes=True)
    model = train(table[:20_000], learner=Given(forest), options=options, baseline=False)
    plain = type(model)(model.manifest, model.scorer)
    rows = table.sample(args.rows, replace=True, random_state=0)
    x = model.preparation.transform(rows)
    for name, job in {
        "scikit-learn, trees only": lambda: forest.predict_proba(x),
        "sentinel, trees only": lambda: model.scorer.predict_proba(x),
        "sentinel, from named columns": lambda: plain.predict(rows),
        "sentinel, with novelty": lambda: model.predict(rows),
    }.items():
        seconds = min(timeit.repeat(job, timer=time.process_time, number=1, repeat=3))
        print(f"{name:30} {len(rows) / seconds:12,.0f} rows/s")


if __name__ == "__main__":
    main()
