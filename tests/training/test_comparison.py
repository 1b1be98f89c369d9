from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sentinel import SentinelError
from sentinel.connections.rows import IDENTITY
from sentinel.training.comparison import compare, draw_labels
from tests.training.flows import flows

TREE = "st", {"base": "decision-tree"}


def test_learners_get_the_same_labels_and_each_has_a_baseline():
    noisy = flows().assign(label=lambda rows: rows["label"].sample(frac=1, random_state=0).to_numpy())
    results = compare(noisy, {"a": TREE, "b": TREE}, budget=30, seeds=[1, 2]).set_index("learner")
    assert list(results.loc["a", "accuracy"]) == list(results.loc["b", "accuracy"])
    assert list(results.loc["a", "pseudo_labels"] > 0) == [True, False, True, False]
    assert results["accuracy"].nunique() > 1


def test_copies_stay_on_one_side_of_the_split_unless_asked_otherwise():
    rows = flows(120).assign(label=np.random.default_rng(1).choice(["a", "b"], 120))
    accuracy = {
        split: compare(pd.concat([rows] * 5), {"st": TREE}, budget=200, split=split)["accuracy"].mean()
        for split in ("distinct", "unseen", "unlabelled")
    }
    assert max(accuracy["distinct"], accuracy["unseen"]) < 0.65 < 0.85 < accuracy["unlabelled"]


def test_a_second_table_can_be_the_test_and_have_classes_of_its_own():
    test = flows(40, classes=("normal", "new"))
    results = compare(flows(), {"st": TREE}, budget=1.0, test=test, seeds=[0])
    assert (list(results["accuracy"]), list(results["labels"])) == ([0.5, 0.5], [300, 300])


@pytest.mark.parametrize("split", ["distinct", "unseen"])
def test_the_snapshots_of_a_connection_stay_on_one_side_of_the_split(split):
    rows = pd.DataFrame(dict.fromkeys(IDENTITY, 1), range(600))
    rows = rows.assign(community_id=rows.index // 4, src_bytes=rows.index // 4 * 100 + rows.index % 4)
    rows["label"] = np.random.default_rng(1).choice(["a", "b"], 150).repeat(4)
    assert compare(rows, {"st": TREE}, budget=200, split=split)["accuracy"].mean() < 0.65


def test_row_numbers_of_the_first_table_never_label_the_test_table():
    Path("l.csv").write_text("row,label\n1,scan\n")
    with pytest.raises(SentinelError, match="not of which table"):
        compare(flows(), {"st": TREE}, budget=30, labels="l.csv", test=flows(seed=1))


def test_drawn_labels_have_every_class_and_keep_the_ratio():
    y = np.repeat([0, 1, 2, -1], [800, 199, 1, 50])
    assert list(np.bincount(y[draw_labels(y, 51, seed=0)])) == [40, 10, 1]
    with pytest.raises(SentinelError, match="from 3, one for each class, to 1,000"):
        draw_labels(y, 2, seed=0)
