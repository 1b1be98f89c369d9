"""Labels by `row` stay with their rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sentinel import Host, SentinelError
from sentinel.tables.labels import LabelsFile
from sentinel.training.dataset import gather
from tests.commands import run

FIXTURES = Path(__file__).parent / "fixtures"


def labelled(labels="labels.csv", by="serial"):
    data = gather("flows.csv", host=Host(), labels=labels)
    return {name: label for name, label in zip(data.rows[by], data.labels, strict=True) if label}


@pytest.fixture
def flows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "Src IP": [f"10.0.0.{n}" for n in rng.integers(1, 9, 200)],
            "Dst IP": "10.0.0.99",
            "Timestamp": [f"2024-03-15 14:{n:02}:00" for n in rng.integers(0, 60, 200)],
            "Flow Bytes/s": rng.lognormal(5, 3, 200),
            "agent": rng.choice(["a, b", "=cmd", "tab\there", "é" * 90, None], 200),
            "serial": rng.permutation(200) + 1000,
        }
    )
    table.to_csv("flows.csv", index=False)
    run("label", "flows.csv", "--labels", "labels.csv", "--ask", 12, "--no-input")
    sheet = pd.read_csv("labels.csv")
    sheet.assign(label=[f"c{table.serial[row - 1]}" for row in sheet.row]).to_csv("labels.csv", index=False)
    return table


CHANGES = {
    "none": lambda table: table,
    "sorted": lambda table: table.sort_values("Flow Bytes/s"),
    "grown": lambda table: pd.concat([table[:9].assign(serial=1), table]),
    "column added": lambda table: table[::-1].assign(site="north"),
    "columns respelt": lambda table: table.iloc[::-1, ::-1].rename(columns=str.upper),
    "times respelt": lambda table: table[::-1].assign(Timestamp=table.Timestamp.str[:-3]),
    "notes added": lambda table: table[::-1].assign(note="seen", label=None),
}


@pytest.mark.parametrize("without", [[], ["row_fingerprint"]])
def test_labels_follow_their_rows(flows, without):
    pd.read_csv("labels.csv").drop(columns=without).to_csv("labels.csv", index=False)
    for name, change in CHANGES.items():
        change(flows).to_csv("flows.csv", index=False)
        found = labelled(by="SERIAL" if name == "columns respelt" else "serial")
        assert len(found) == 12 and all(label == f"c{serial}" for serial, label in found.items()), name


def test_the_label_of_a_removed_row_goes_to_no_other(flows, caplog):
    flows.drop(index=pd.read_csv("labels.csv").row[0] - 1).to_csv("flows.csv", index=False)
    found = labelled()
    assert len(found) == 11 and all(label == f"c{serial}" for serial, label in found.items())
    assert "no row like the one that was labelled: 2." in caplog.text


def test_a_sorted_table_is_not_asked_about_again(flows):
    flows[::-1].to_csv("flows.csv", index=False)
    run("label", "flows.csv", "--labels", "labels.csv", "--ask", 12, "--no-input")
    assert pd.read_csv("labels.csv").row_fingerprint.nunique() == 24


def test_a_fingerprint_of_version_1_finds_its_row():
    Path("flows.csv").write_text("serial,rate,proto\n3,0.25,\n2,1e9,udp\n1,-7.5,tcp\n")
    assert labelled(FIXTURES / "fingerprints-1.csv") == {1: "a", 2: "b", 3: "c"}


def test_lines_without_a_fingerprint_never_guess_between_rows_that_differ():
    Path("labels.csv").write_text('row,label,info_what\n1,a,"t row 1, rate 5"\n3,b,"t row 3, rate 9"\n')
    Path("flows.csv").write_text("rate,serial\n5,1\n5,2\n9,3\n")
    assert labelled() == {1: "a", 3: "b"}
    Path("flows.csv").write_text("rate,serial\n5,2\n9,3\n5,1\n")
    with pytest.raises(SentinelError, match=r"each fit several: 2\."):
        labelled()


def test_a_number_typed_by_hand_counts_unless_the_rows_have_moved():
    Path("labels.csv").write_text('row,label,info_what\n1,a,"t row 1, rate 5"\n2,b,"t row 1, rate 5"\n')
    Path("flows.csv").write_text("rate,serial\n5,1\n9,2\n")
    assert labelled() == {1: "a", 2: "b"}
    Path("flows.csv").write_text("rate,serial\n9,2\n5,1\n")
    with pytest.raises(SentinelError, match=r"only a number to go by: 3\."):
        labelled()


def test_two_runs_at_once_add_each_question_once():
    one, other = (LabelsFile("labels.csv", missing_ok=True) for _ in range(2))
    lines = [{"row": row, "file": "t.csv", "label": None} for row in (1, 2, 3)]
    assert (one.add_questions(lines[:2]), other.add_questions(lines)) == (2, 1)
    assert [line.row for line in other.lines] == [1, 2, 3]
