from tests.commands import run
from tests.training.flows import flows


def test_compare_shows_each_learner_beside_its_labels_only_baseline():
    flows().to_csv("t.csv", index=False)
    options = "--learners", "st,ds-adaboost", "--set", "st.base=decision-tree", "--budget", "20%", "--runs", 2
    shown = " ".join(run("compare", "t.csv", *options).stdout.split())
    assert "st, labels only 100.00% ± 0.00%" in shown
    assert "ds-adaboost 100.00%" in shown
    assert "2 runs, with 45 labels and 75 test rows" in shown
