from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import sentinel
from sentinel import Host, SentinelError, Verdict
from sentinel.model import starter
from sentinel.model.classes import verdict_of
from sentinel.testing import Capture
from sentinel.training.training import train
from tests.traffic import snapshot_batches
from tests.training.flows import Supervised, few, flows, office


def quick(rows, **options):
    return train(rows, **{"learner": "st", "settings": {"base": "decision-tree"}} | options)


def test_among_text_labels_blank_and_minus_one_never_become_classes():
    rows = flows(60)
    rows.loc[30:, "label"] = ["", "-1", " ", "-1.0", "unknown", "?"] * 5
    rows.to_csv("t.csv", index=False)
    model = quick("t.csv")
    assert model.classes == ["flood", "normal", "scan"]
    assert model.manifest.unlabelled == 30
    assert sum(use.pseudo_labels for use in model.manifest.classes) == 30


def test_labels_keep_their_commonest_spelling_and_whole_numbers_gain_no_point():
    rows = flows(60).replace({"normal": "BENIGN", "scan": "Port Scan"})
    rows.loc[0, "label"] = "benign"
    assert quick(rows).classes == ["BENIGN", "flood", "Port Scan"]
    assert quick(few(rows.assign(label=np.arange(60) % 3))).classes == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("labels", "cause"), [(None, "No row has a label"), ("normal", 'Every labelled row is "normal"')]
)
def test_fewer_than_two_classes_is_a_clear_error(labels, cause):
    with pytest.raises(SentinelError, match=cause):
        quick(flows().assign(label=labels))


def test_known_classes_have_verdicts_in_any_case():
    for name in "NORMAL.", "Benign", "B", "no block":
        assert verdict_of(name) == Verdict.TRUSTED
    for name in "P NB", "NB-No Block", "nb-wait":
        assert verdict_of(name) == Verdict.SUSPICIOUS
    for name in "attack", "smurf.", "U2R", "NB", "Block", "scan", "sweep", "flood", "guess", "Slow-HTTP":
        assert verdict_of(name) == Verdict.MALICIOUS


def test_a_class_without_a_verdict_is_named_and_the_user_can_give_one(caplog):
    model = quick(flows().replace({"flood": "odd"}), verdicts={"SCAN": "Suspicious"})
    assert model.verdicts == {"normal": Verdict.TRUSTED, "odd": None, "scan": Verdict.SUSPICIOUS}
    assert 'no verdict for "odd"' in caplog.text
    with pytest.raises(SentinelError, match='no class "sacn"'):
        quick(flows(), verdicts={"sacn": "malicious"})


def test_copies_of_a_row_do_not_flatter_the_estimate():
    rows = flows(100).assign(label=np.random.default_rng(1).choice(["a", "b"], 100))
    estimate = train(pd.concat([rows] * 5), learner=Supervised(KNeighborsClassifier(1))).manifest.baseline
    assert estimate.rows == 100
    assert estimate.accuracy < 0.7
    assert quick(few(flows())).manifest.baseline.accuracy > 0.9
    assert quick(few(flows(), 6)).manifest.baseline is None


def test_folds_that_are_too_small_for_the_learner_cost_the_estimate_and_not_the_model():
    rows = flows(30, classes=("normal", "flood"))[["rate", "label"]]
    rows.loc[[1, 3], "label"] = "rare"
    model = quick(rows, settings={"base": "qda"})
    assert (model.classes, model.manifest.baseline) == (["flood", "normal", "rare"], None)


def test_a_table_too_wide_for_a_model_file_is_refused_before_training(monkeypatch):
    monkeypatch.setattr("sentinel.training.training.MAX_WIDTH", 5)
    with pytest.raises(SentinelError, match="Choose fewer"):
        quick(flows())


def test_a_seed_gives_the_same_file():
    for name in "a", "b":
        train(few(flows()), learner="st", settings={"rounds": 1}, seed=3, baseline=False).save(name)
    assert Path("a").read_bytes() == Path("b").read_bytes()


@pytest.mark.parametrize("learner", ["st", "ds-adaboost"])
def test_rows_unlike_the_training_rows_are_novel_within_the_budget(learner):
    fresh = flows(900, seed=1)
    strange = fresh.assign(size=1e9)
    model = train(flows(900), learner=learner, novelty_budget=0.05, baseline=False)
    assert model.predict(fresh)["novel"].mean() < 0.1
    assert model.predict(strange)["novel"].mean() > 0.9
    assert not quick(flows(900), novelty_budget=0).predict(strange)["novel"].any()


def test_a_capture_and_a_labels_file_train_a_model_of_all_snapshots():
    Path("l.csv").write_text("src_ip,label\n10.0.0.66,scan\n10.0.0.0/30,normal\n")
    model = quick(office(), labels="l.csv", seeds=False)
    rows = sentinel.extract("office.pcap")
    assert list(model.predict(rows)["predicted"] == "scan") == list(rows["src_ip"] == "10.0.0.66")
    assert model.snapshots == ("start", "update", "end")
    with pytest.raises(SentinelError, match='the extractor "kdd" is disabled'):
        model.check(Host({"plugins": {"disabled": ["kdd"]}}))


def verdicts_by_sender(labels):
    Path("l.csv").write_text("src_ip,dst_port,label\n" + labels)
    model = train(office(), labels="l.csv", baseline=False)
    rows = sentinel.extract("office.pcap")
    predicted, scanner = model.predict(rows)["predicted"], rows["src_ip"] == "10.0.0.66"
    return model, predicted[scanner].mode()[0], set(predicted[~scanner])


def test_with_the_seeds_a_capture_needs_no_labels():
    model, scanner, others = verdicts_by_sender("")
    assert (scanner, others) == ("scan", {"normal"})
    assert {feature.name for feature in model.manifest.features} <= set(pd.read_parquet(starter.SEEDS))


def test_a_few_labels_of_one_class_outrank_the_seeds_which_still_teach_the_other_attacks():
    model, scanner, others = verdicts_by_sender("".join(f"10.0.0.66,{p},Benign\n" for p in (20, 70, 130)))
    assert (scanner, others) == ("Benign", {"Benign"})
    seeds = pd.read_parquet(starter.SEEDS).query("label != 'normal' and label != 'scan'")
    predicted = np.array(model.classes)[model.probabilities(seeds).argmax(axis=1)]
    assert (predicted == seeds["label"].astype(str)).mean() > 0.9


def test_a_class_of_the_users_own_is_learnt_beside_the_seeds_from_every_feature():
    model, scanner, others = verdicts_by_sender("10.0.0.66,,inventory\n")
    assert (scanner, others) == ("inventory", {"normal"})
    assert "service" in model.features


def uploads(path, senders, seed):
    """The senders upload to port 4444 by turns. Everybody browses, the senders too."""
    capture, rng = Capture(), np.random.default_rng(seed)
    for i in range(60):
        upload = capture.tcp(senders[i % 2], "198.51.100.9", 4444, at=i * 5).handshake()
        upload.send(int(rng.integers(5000, 9000))).reply(int(rng.integers(20, 60))).close()
    for i in range(160):
        client = senders[0] if i % 8 == 0 else f"10.0.0.{i % 8}"
        web = capture.tcp(client, f"198.51.100.{rng.integers(20, 40)}", 443, at=i * 2).handshake()
        web.send(int(rng.integers(200, 1500))).reply(int(rng.integers(500, 9000))).close()
    return sentinel.extract(capture.write(path))


def test_three_labels_teach_a_new_class_although_most_of_its_rows_have_none():
    rows = uploads("monday.pcap", ["10.0.0.66", "10.0.0.67"], 1).query("dst_port == 4444")
    rows[::20][["community_id", "ts"]].assign(label="theft").to_csv("l.csv", index=False)
    model = train("monday.pcap", labels="l.csv", baseline=False, novelty_budget=0)
    later = uploads("tuesday.pcap", ["10.0.0.77", "10.0.0.78"], 2)
    predicted, theft = model.predict(later)["predicted"], later["dst_port"] == 4444
    assert (predicted[theft] == "theft").mean() > 0.9
    assert set(predicted[~theft]) == {"normal"}


def test_labelling_all_of_an_attackers_traffic_accuses_nobody_who_browses_as_it_does():
    Path("l.csv").write_text("src_ip,label\n10.0.0.66,scan\n10.0.0.1,scan\n")
    model = train(office(), labels="l.csv", baseline=False)
    rows = pd.concat(snapshot_batches([Path("office.pcap")], Host()))
    assert set(model.predict(rows[rows["dst_port"] == 443])["predicted"]) == {"normal"}
