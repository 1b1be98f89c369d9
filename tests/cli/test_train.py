import json
from pathlib import Path

from tests.commands import run
from tests.training.flows import few, flows


def test_train_reports_what_it_did_and_evaluate_measures_it_beside_labels_only():
    few(flows()).assign(id=range(300)).rename(columns={"label": "kind"}).to_csv("t.csv", index=False)
    options = (
        "--learner",
        "st",
        "--set",
        "base=decision-tree",
        "--label-column",
        "kind",
        "--ignore",
        "size,proto",
    )
    done = run("train", "t.csv", "-o", "m", *options)
    assert "scan malicious 10 90" in " ".join(done.stdout.split())
    assert 'Trained "st" on 2 features' in done.stdout
    assert "Learning stopped: every row has a label." in done.stdout
    assert "With labels only: accuracy 100.0%" in done.stdout
    assert '"id" (row id)' in done.stderr

    flows().rename(columns={"label": "KIND"}).to_csv("truth.csv", index=False)
    result = json.loads(run("evaluate", "m", "truth.csv", "--json").stdout)
    assert (result["rows"], result["rows_in_training"], result["rows_labelled_in_training"]) == (300, 300, 30)
    assert result["detection_rate"] == result["labels_only"]["detection_rate"] == 1
    assert "Accuracy 100.00% 100.00%" in " ".join(run("evaluate", "m", "truth.csv").stdout.split())


def test_a_failed_training_leaves_the_old_model_and_the_input_alone(cli):
    flows().to_csv("t.csv", index=False)
    Path("m").write_text("old")
    assert (
        'Did you mean "label"' in cli("train", "t.csv", "-o", "m", "--label-column", "lable", code=1).stderr
    )
    assert "already used" in cli("train", "t.csv", "-o", "t.csv", code=1).stderr
    assert Path("m").read_text() == "old"
