from collections import Counter
from pathlib import Path

import pytest

from sentinel import Host
from sentinel.model.model import Model
from sentinel.runs.watch.candidate import retrain
from sentinel.runs.watch.records import Records, record_files
from sentinel.runs.watch.retraining import RETRAINED
from sentinel.training.training import train

FOLDER, LABELS, IN_USE = Path("rows"), Path("labels.csv"), Path("office.model")
TRUE_LABELS = "src_ip,label\n10.0.1.0/27,normal\n10.0.2.1,scan\n"


@pytest.fixture
def attempt(rows, quick_model):
    """Retrain against a model that calls the scanner's rows and the clients' by these names."""
    records = Records(FOLDER, Host(), Counter())
    with records.written():
        records.add(rows)

    def run(labels, scanner="scan", clients="normal"):
        quick_model(scanner, clients).save(IN_USE)
        LABELS.write_text(labels)
        return retrain(FOLDER, LABELS, IN_USE, Host())

    return run


def test_better_model_is_saved_and_labelled_rows_outlive_rotation(attempt, rows):
    assert "no worse" in attempt(TRUE_LABELS, scanner="normal", clients="scan")
    predicted = Model.load(FOLDER / RETRAINED).predict(rows)["predicted"]
    assert ((predicted == "scan") == (rows["src_ip"] == "10.0.2.1")).mean() > 0.95
    for path in record_files(FOLDER):
        path.unlink()
    assert "no worse" in attempt(TRUE_LABELS, scanner="normal", clients="scan")


def test_model_that_is_worse_on_the_labels_kept_aside_is_not_used(attempt, rows, monkeypatch):
    seen = []

    def misled(given, **options):
        seen.append(given)
        swapped = given["label"].map({"scan": "normal", "normal": "scan"})
        return train(given.assign(label=swapped), seeds=False, **options)

    monkeypatch.setattr("sentinel.runs.watch.candidate.train", misled)
    assert 'worse on "normal"' in attempt(TRUE_LABELS)
    assert not (FOLDER / RETRAINED).exists()
    assert 90 < seen[0].query("label == 'scan'")["community_id"].nunique() < 135


@pytest.mark.parametrize(
    ("labels", "scanner", "why"),
    [
        ("src_ip,label\n10.9.9.9,scan\n", "scan", "no line"),
        ("src_ip,label\n10.0.2.1,scan\n", "scan", "too few labels"),
        (TRUE_LABELS, "neptune", 'teaches the class "neptune"'),
    ],
)
def test_model_stays_when_the_labels_cannot_vouch_for_another(attempt, labels, scanner, why):
    assert why in attempt(labels, scanner)
    assert not (FOLDER / RETRAINED).exists()
