import numpy as np
import pytest

from sentinel import PAYLOAD, Detector, Evidence, Host, Model, Traits, Verdict
from sentinel.detection.traits import cannot_show, declared_traits
from sentinel.model.starter import MODEL
from sentinel.testing import Capture
from tests.detection.judging import CLIENT, RuleModel, judged, judged_rows, log_rows, visits
from tests.plugins import plugin
from tests.traffic import START, A, B

CROWD = [f"10.0.0.{i}" for i in range(40)]


def host_declaring(traits):
    def detect(self, rows):
        for row in np.flatnonzero(rows.sender_ip == CLIENT):
            yield Evidence(row, "beacon", "calls home", Verdict.MALICIOUS, forgeable=False)

    members = {"name": "beacons", "detect": detect, "traits": {"beacon": traits}}
    return Host(plugins={"p": plugin(sentinel_detectors=[type("Beacons", (Detector,), members)])})


@pytest.mark.parametrize("label", ["ddos", "reconnect-storm", "scanty", "minesweeper", "probed"])
def test_a_crowd_raises_an_incident_whatever_its_class_is_called(label):
    (end,) = judged_rows(log_rows(40, CROWD, gap=0.01), RuleModel(label, "ts > 0")).at("ended")
    assert (end.node, end.dst_ip, end.sources) == (None, B, 40)


@pytest.mark.parametrize("label", ["scan", "Sweep", "portsweep.", "PortScan", "Reconnaissance"])
def test_known_scan_classes_name_each_sender_of_a_crowd(label):
    found = judged_rows(log_rows(120, CROWD * 3, gap=0.001), RuleModel(label, "ts > 0")).at("ended")
    assert [item.node for item in found] == CROWD


def test_a_class_is_no_flood_for_having_the_word_in_its_name():
    assert judged_rows(log_rows(1), RuleModel("floodlight-exploit", "ts > 0", confidence=1.0)).incidents


@pytest.mark.parametrize(("label", "accused"), [("exploit", {A, CLIENT}), ("guess", {A})])
def test_a_flood_hides_no_unknown_class_on_its_target_and_gets_no_bystander_accused(label, accused):
    class Two(RuleModel):
        def predict(self, rows):
            scores = super().predict(rows)
            return scores.assign(predicted=scores["predicted"].cat.rename_categories({"normal": "flood"}))

    model = Two(label, f"sender_ip == '{CLIENT}'")
    model.verdicts["flood"] = Verdict.MALICIOUS
    log = judged_rows(log_rows(200, ([A] * 19 + [CLIENT]) * 10, gap=0.001), model)
    assert {item.node for item in log.incidents} == accused


@pytest.mark.parametrize(
    ("traits", "expected"),
    [
        (Traits(), [(Verdict.MALICIOUS, True, 0)]),
        (Traits(may_block=False, rank=3), [(Verdict.MALICIOUS, False, 3)]),
        (Traits(Verdict.SUSPICIOUS), [(Verdict.SUSPICIOUS, False, 0)]),
        (Traits(Verdict.TRUSTED), []),
    ],
)
def test_a_detectors_traits_set_the_verdict_blocking_and_rank(traits, expected):
    log = judged(visits(Capture(), 1), RuleModel("x", "ts < 0"), host_declaring(traits))
    assert [(item.verdict, item.blockable, item.rank) for item in log.at("ended")] == expected


@pytest.mark.parametrize("batch", [1, None])
def test_each_class_idles_for_its_own_time(batch):
    rows, model = log_rows(3, CLIENT, gap=1000), RuleModel("x", "ts > 0", confidence=1.0)
    found = judged_rows(rows, model, host_declaring(Traits(idle=3600)), batch).at("ended")
    ends = [(item.label, item.time - START) for item in found]
    assert ends == [("x", 300), ("x", 1300), ("x", 2000), ("beacon", 2000)]


def test_a_break_in_ranks_above_every_class_of_the_starter():
    traits = declared_traits(Host())
    assert traits("break-in").rank > max(traits(name).rank for name in Model.load(MODEL).classes)


@pytest.mark.parametrize(
    ("lacking", "classes"),
    [
        ({PAYLOAD, "turns"}, ["break-in", "guess", "slow-http"]),
        ({"guessing_began"}, ["break-in"]),
        ({"turns"}, []),
    ],
)
def test_the_classes_that_a_source_cannot_show_are_listed(lacking, classes):
    assert cannot_show(Host(), Model.load(MODEL), lacking) == classes
