import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sentinel
from sentinel import Column, Extractor, Host, SentinelError, hookimpl
from sentinel.connections.rows import IDENTITY
from sentinel.tables import TableOptions
from sentinel.training.dataset import gather
from sentinel.training.evaluation import evaluate
from sentinel.training.training import train
from tests.training.flows import flows, office


def gathered(inputs, labels=None, host=None, **options):
    return gather(inputs, host=host or Host(), labels=labels, options=TableOptions(**options))


def test_ids_addresses_times_and_other_targets_are_left_out_and_named(caplog):
    rows = flows(40).assign(
        n=range(1, 41),
        peer=[f"10.0.0.{i % 3}" for i in range(40)],
        when="2024-03-15 12:00:00",
        first_time=1_700_000_000.5,
        session=[f"Cx{i}Ab" for i in range(40)],
        attack_cat="dos",
        **{"Source Port": 4000, "Destination Port": 80},
    )
    with caplog.at_level(logging.INFO):
        assert gathered(rows).features == ["ports", "rate", "size", "proto", "Destination Port"]
    for said in (
        '"n" (row id)',
        '"peer" (address)',
        '"when", "first_time" (timestamp)',
        '"attack_cat" (another',
    ):
        assert said in caplog.text
    assert gathered(rows, features=["p*", "N"], ignore=["PROTO"]).features == ["ports", "n"]
    with pytest.raises(SentinelError, match='Did you mean "ports"'):
        gathered(rows, ignore=["portz"])


def test_a_column_that_restates_the_label_is_left_out_but_a_telling_feature_is_kept():
    rows = flows(60)
    attack = rows["label"] != "normal"
    telling = {"state": np.where(attack, "REJ", "SF"), "traffic_class": np.arange(60) % 2}
    expected = ["ports", "rate", "size", "proto", *telling]
    rows = rows.assign(**telling)
    assert gathered(rows.assign(type=rows["label"], label=attack * 1)).features == expected
    assert gathered(rows.assign(is_attack=attack, threat=rows["label"].where(attack))).features == expected


@pytest.mark.parametrize(
    ("column", "cause"),
    [({"_file": 2.5}, 'reserves the name "_file"'), ({"label": [[1]] * 9}, "holds lists")],
)
def test_a_column_that_cannot_be_taken_is_named(column, cause):
    with pytest.raises(SentinelError, match=cause):
        gathered(flows(9).assign(**column))


def test_several_tables_join_by_column_name_and_only_one_needs_labels():
    other = flows(5, seed=1).drop(columns="label")
    data = gathered([flows(3), other[other.columns[::-1]].rename(columns=str.upper)], label_column="label")
    assert list(data.rows["rate"][3:]) == list(other["rate"])
    assert list(data.labels) == ["normal", "scan", "flood", *[None] * 5]
    assert list(data.numbers) == [1, 2, 3, 1, 2, 3, 4, 5]
    with pytest.raises(SentinelError, match='lacks "rate"'):
        gathered([flows(3), other.drop(columns="rate")])


def test_the_labels_file_outranks_the_label_column_and_says_which_lines_match_nothing(caplog):
    Path("l.csv").write_text("row,src_ip,label\n1,,guess\n2,,\n,10.9.9.9,scan\n")
    data = gathered(flows(3).assign(src_ip="10.0.0.1"), "l.csv")
    assert list(data.labels) == ["guess", "scan", "flood"]
    assert list(data.asked) == [True, True, False]
    assert "match nothing in the input: 4." in caplog.text


def test_only_declared_features_of_connections_are_learnt_from_a_capture_or_a_folder_of_records():
    Path("records").mkdir()
    sentinel.extract(office()).assign(predicted="normal", mine=1).to_parquet("records/a.parquet")
    Path("records/.half-written").write_text("PAR1")
    from_capture, from_records = gathered("office.pcap"), gathered("records")
    assert from_capture.features == from_records.features
    assert "src_bytes" in from_capture.features
    assert not {*IDENTITY, "event", "mine"} & set(from_capture.features)
    assert (from_capture.snapshots, from_records.snapshots) == (True, False)
    with pytest.raises(SentinelError, match="different kinds of data"):
        gathered([flows(), "office.pcap"])


def test_a_sampled_capture_keeps_its_labelled_rows():
    Path("l.csv").write_text("src_ip,dst_port,label\n10.0.0.66,77,scan\n")
    data = gather(office(), host=Host(), labels="l.csv", limit=20)
    assert pd.isna(data.labels).sum() == 20
    assert set(data.rows["dst_port"][pd.notna(data.labels)]) == {77}


def test_parquet_records_are_read_in_pieces_and_keep_their_row_numbers(monkeypatch):
    monkeypatch.setattr("sentinel.tables.read.PIECE_ROWS", 50)
    rows = sentinel.extract(office())
    rows.to_parquet("rows.parquet", row_group_size=80)
    Path("l.csv").write_text("row,label\n131,scan\n")
    said = []
    data = gather("rows.parquet", host=Host(), labels="l.csv", limit=20, progress=said.append)
    assert said[:3] == ["read 50 rows", "read 80 rows", "read 130 rows"]
    assert list(data.numbers[data.asked]) == [131]
    assert list(data.rows["community_id"]) == list(rows["community_id"][data.numbers - 1])


def test_suppressed_traffic_stays_out_of_training():
    data = gathered(office(), host=Host({"network": {"suppress": [{"source": "10.0.0.66"}]}}))
    assert set(data.rows["src_ip"]) == {f"10.0.0.{i}" for i in range(1, 9)}


class Meter(Extractor):
    name, source = "meter", "table"
    columns = (Column("load", "Rate for each port."), Column("kind", "Shown only.", role="context"))

    def accepts(self, columns):
        return "rate" in columns

    def extract(self, rows, payload):
        return pd.DataFrame({"load": rows["rate"] / rows["ports"], "kind": rows["proto"]})


class MeterPlugin:
    @hookimpl
    def sentinel_extractors(self):
        return [Meter]


def test_an_extractor_that_accepts_a_table_gives_what_is_learnt_and_scored(monkeypatch):
    host = Host(plugins={"meters": MeterPlugin()})
    model = train(flows(), host=host, learner="ds-adaboost")
    assert model.features == ["load"]
    assert evaluate(model, flows(seed=1), host=host)["accuracy"] > 0.9
    with pytest.raises(SentinelError, match='needs "load", but the extractor "meter" is disabled'):
        model.check(Host())
    monkeypatch.setattr(Meter, "version", 2)
    with pytest.raises(SentinelError, match='version 1 of the extractor "meter", and this is 2'):
        model.check(host)


@pytest.mark.parametrize(
    ("name", "options", "rows", "features", "label", "count"),
    [
        ("nsl-kdd/KDDTest+.txt.gz", {"kdd_classes": True}, 22_544, 41, "r2l", 2754),
        ("nsl-kdd/KDDTest+.arff.gz", {}, 22_544, 41, "normal", 9711),
        ("kdd99/corrected.gz", {"kdd_classes": True}, 311_029, 41, "u2r", 228),
        ("obs/OBS-Network-DataSet_2_Aug27.arff", {}, 1075, 19, "NB-No Block", 500),
        ("obs/OBS_Network_data.csv", {"label_column": "node status"}, 1075, 19, "P NB", 315),
        ("unsw-nb15/UNSW_NB15_82332.csv.gz", {"label_column": "attack_cat"}, 82_332, 42, "Worms", 44),
        ("cic-ids2017/thursday-webattacks-sample.csv.gz", {}, 10_180, 78, "BENIGN", 8000),
        ("cic-ids2017/improved-sample.csv.gz", {}, 25_127, 83, "BENIGN", 2500),
        ("uci/adult.test.gz", {"label_column": "column15"}, 16_281, 14, ">50K.", 3846),
        ("uci/car.data", {"label_column": "column7"}, 1728, 6, "vgood", 65),
        ("uci/glass.data", {"label_column": "column11"}, 214, 9, "7", 29),
    ],
)
def test_public_tables_load_as_they_are(public, name, options, rows, features, label, count):
    data = gathered(public / "data" / name, **options)
    assert (len(data.rows), len(data.features), np.sum(data.labels == label)) == (rows, features, count)
