"""What a release wrote keeps its meaning. Features may be corrected, so no test names their values."""

import json
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest

from sentinel import Model
from tests.commands import run
from tests.settings import write_settings

ATTACKS = {"203.0.113.7": "scan", "203.0.113.66": "guess"}
TAUGHT = ATTACKS | {"192.0.2.40": "upload"}
WATCHED = {"198.18.0.5": "scan"}
CAPTURE_MODELS = {"starter.model": ATTACKS, "unlabelled.model": ATTACKS, "labelled.model": TAUGHT}
SMALL = "--set", "trees=6", "--no-baseline"


def printed(*words):
    return json.loads(run(*words, "--json").stdout)


def found(*words):
    """Each accused node's class."""
    incidents = printed("analyze", *words)["incidents"]
    assert {incident["verdict"] for incident in incidents} == {"malicious"}
    return {incident["node"]: incident["label"] for incident in incidents}


def lines(labels):
    return pd.read_csv(labels, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("source", ["office.pcap.xz", "office.parquet"])
@pytest.mark.parametrize("model", CAPTURE_MODELS)
def test_model_finds_the_attackers_and_nobody_else(model, source):
    assert found(source, "--model", model, "--records", "scored.parquet") == CAPTURE_MODELS[model]
    rows = pd.read_parquet("scored.parquet")
    truth = rows["src_ip"].astype(str).map(CAPTURE_MODELS[model]).fillna("normal")
    right = (rows["predicted"].astype(str) == truth).groupby(truth).mean()
    assert right["normal"] == 1
    assert right.min() > 0.8  # a scan's first few probes are not yet a scan


@pytest.mark.parametrize("model", CAPTURE_MODELS)
def test_model_scores_the_table_that_extract_writes_today(model):
    run("extract", "office.pcap.xz", "-o", "today.csv")
    assert found("today.csv", "--model", model) == CAPTURE_MODELS[model]


def test_zeek_model_gives_every_row_its_class():
    assert found("conn.log", "--model", "conn.model", "--records", "scored.csv") == {"203.0.113.7": "scan"}
    assert list(pd.read_csv("scored.csv")["predicted"]) == ["scan", "normal", "normal"] * 50


@pytest.mark.parametrize(
    ("model", "source", "labels"),
    [
        ("labelled.model", "office.pcap.xz", "office-labels.csv"),
        ("conn.model", "conn.log", "conn-labels.csv"),
    ],
)
def test_model_keeps_its_novelty_test_and_its_labels_only_twin(model, source, labels):
    figures = printed("evaluate", model, source, "--labels", labels)
    assert {name: item["rows"] for name, item in figures["classes"].items() if item["rows"]} == Counter(
        lines(labels)["label"]
    )
    assert min(figures["accuracy"], figures["labels_only"]["accuracy"]) >= 0.9
    assert Model.load(model).novelty


def test_table_model_remembers_its_training_rows():
    figures = printed("evaluate", "conn.model", "conn.log", "--labels", "conn-labels.csv")
    assert figures["rows_labelled_in_training"] == len(lines("conn-labels.csv"))


@pytest.mark.parametrize(
    ("source", "labels", "options", "attacks"),
    [
        ("office.pcap.xz", "office-labels.csv", ["--verdict", "upload=malicious"], TAUGHT),
        ("conn.log", "conn-labels.csv", [], {"203.0.113.7": "scan"}),
    ],
    ids=["capture", "table"],
)
def test_labels_teach_and_label_adds_to_them(source, labels, options, attacks):
    trained = run("train", source, "--labels", labels, *options, *SMALL, "-o", "new.model")
    assert "match" not in trained.stderr
    assert found(source, "--model", "new.model") == attacks
    before = lines(labels)
    run("label", source, "--labels", labels, "--no-input", "--ask", 3)
    after = lines(labels)
    assert after[list(before)][:-3].equals(before)
    assert not after.duplicated(list(before)[:2]).any()


def test_records_are_analyzed_whole_with_the_classes_that_watch_gave(release):
    assert found("records", "--model", "starter.model", "--records", "scored.parquet") == WATCHED
    stored = pd.concat(map(pd.read_parquet, sorted(release.glob("records/*"))))
    assert list(pd.read_parquet("scored.parquet")["predicted"]) == list(stored["predicted"])


def test_todays_starter_finds_the_scanner_in_the_records():
    assert found("records") == WATCHED


def test_records_are_labelled_and_trained_on():
    run("label", "records", "--labels", "new.csv", "--no-input")
    asked = lines("new.csv")
    rows = pd.read_parquet("records").drop_duplicates("community_id").set_index("community_id")
    asked["label"] = [WATCHED.get(sender, "normal") for sender in rows.loc[asked["community_id"], "src_ip"]]
    assert set(asked["label"]) == {"normal", "scan"}
    asked.to_csv("new.csv", index=False)
    run("train", "records", "--labels", "new.csv", *SMALL, "-o", "new.model")
    assert found("records", "--model", "new.model") == WATCHED
    elsewhere = printed("analyze", "office.pcap.xz", "--model", "new.model")["incidents"]
    assert ("203.0.113.7", "scan") in {(incident["node"], incident["label"]) for incident in elsewhere}


def moment(text):
    return text and datetime.fromisoformat(text)


@pytest.fixture
def history(monkeypatch):
    """The audit trail as the release printed it. The clock is put back to its end, before blocks expire."""
    entries = json.loads(Path("history.json").read_text())
    write_settings('policy.store = "nodes.db"')
    monkeypatch.setattr(time, "time", lambda: moment(entries[-1]["time"]).timestamp() + 1)
    return entries


def test_store_keeps_its_history(history):
    for old, new in zip(history, printed("nodes", "history"), strict=True):
        for field, value in old.items():
            same = moment if field in ("time", "expires_at") else str
            assert same(new[field]) == same(value)


def test_store_keeps_its_blocks_and_allow_list_and_takes_changes(history):
    listed = {node["node"]: node for node in printed("nodes", "list")}
    assert {name: node["status"] for name, node in listed.items()} == {
        **dict.fromkeys([*WATCHED, "203.0.113.9", "2001:db8:7::/64", "obs:3"], "Blocked"),
        "192.0.2.0/28": "Allowed",
    }
    assert listed["192.0.2.0/28"]["reason"] == "Büro, first floor"
    for entry in history[:4]:
        node = listed[entry["node"]]
        assert (node["reason"], node["incident"]) == (entry["reason"], entry["incident"])
        assert moment(node["expires_at"]) == moment(entry["expires_at"])
    assert "allow" in run("nodes", "block", "192.0.2.3", code=1).stderr
    run("nodes", "release", "203.0.113.9")
    assert {node["node"] for node in printed("nodes", "list")} == set(listed) - {"203.0.113.9"}
