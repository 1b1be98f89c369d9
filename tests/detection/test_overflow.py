import numpy as np
import pytest

from sentinel import Model, Verdict
from sentinel.model.starter import MODEL
from sentinel.testing import Capture
from tests.detection.judging import CLIENT, Log, RuleModel, judged, judged_rows, log_rows, scan
from tests.settings import write_settings

SCANS = RuleModel("scan", "ts > 0")


def scanners(count, per_second):
    """Each makes six connections."""
    senders = [f"10.0.{i // 250}.{i % 250}" for i in range(count)]
    return log_rows(count * 6, np.repeat(senders, 6), gap=1 / (6 * per_second))


def test_fifty_scanners_a_second_each_get_their_own_incident():
    found = judged_rows(scanners(3000, 50), SCANS).at("opened")
    assert len({item.node for item in found} - {None}) == len(found) == 3000


def test_past_the_rate_one_incident_stands_for_all_other_senders():
    write_settings("[incidents]\nper_second = 2")
    *own, total = sorted(judged_rows(scanners(1000, 50), SCANS).at("ended"), key=lambda item: not item.node)
    assert len(own) == 20 and all(item.node for item in own)
    assert (total.src_ip, total.sources, total.connections) == (None, 980, 5880)
    assert (total.verdict, total.blockable, total.verified) == (Verdict.MALICIOUS, False, False)
    assert total.reasons[0] == "980 senders made 5,880 connections to one host in 20 s"


def test_a_summed_sender_that_outlasts_the_rush_gets_its_own_incident():
    write_settings("[incidents]\nper_second = 2")
    rows = log_rows(1200, [*np.repeat([f"10.0.0.{i}" for i in range(100)], 6), *[CLIENT] * 600], gap=0.01)
    (end,) = [item for item in judged_rows(rows, SCANS).at("ended") if item.node == CLIENT]
    assert end.connections == 600


def test_verified_evidence_is_neither_summed_up_nor_pushed_out(monkeypatch):
    monkeypatch.setattr("sentinel.detection.open_cases.MAX_CASES", 30)
    write_settings("[incidents]\nper_second = 2")
    rows = scanners(1000, 50)
    real = rows.index % 1000 == 999
    rows.loc[real, ["sender_ip", "sender_key", "verified"]] = CLIENT, -5, True
    (end,) = [item for item in judged_rows(rows, SCANS).at("ended") if item.node == CLIENT]
    assert (end.verdict, end.connections, end.verified) == (Verdict.MALICIOUS, 6, True)


def test_a_sum_that_lacks_dropped_senders_says_at_least(monkeypatch):
    monkeypatch.setattr("sentinel.detection.grouping.MAX_GROUPS", 40)
    write_settings("[incidents]\nper_second = 1")
    (total,) = [item for item in judged_rows(scanners(100, 50), SCANS).at("ended") if not item.node]
    assert total.reasons[0].startswith("at least 70 senders")


@pytest.mark.parametrize("seed", range(3))
def test_random_evidence_gives_the_same_incidents_at_any_batch_size(seed, monkeypatch):
    class Blocking(Log):
        def respond(self, incident):
            super().respond(incident)
            if incident.blockable and incident.verified and incident.stage != "ended":
                self.quiet[incident.node] = incident.time + 3

    monkeypatch.setattr("tests.detection.judging.Log", Blocking)
    monkeypatch.setattr("sentinel.detection.open_cases.MAX_CASES", 60)
    write_settings("[incidents]\nper_second = 1\nidle = 4")
    dice = np.random.default_rng(seed)
    who = dice.zipf(1.3, 2000) % 99
    rows = log_rows(2000, [f"h{n}" for n in who], [f"t{n}" for n in dice.integers(9, size=2000)], gap=0.01)
    rows = rows.assign(verified=who % 7 == 2, orig_packets=dice.choice([1, 900, np.nan], 2000))
    model = RuleModel("scan" if seed else "ddos", "connection % 5 > 0", novel="ts > 0")
    whole = judged_rows(rows, model).incidents
    monkeypatch.setattr("sentinel.detection.incidents.STRETCH", 150)
    assert (
        whole and judged_rows(rows, model, batch=73).incidents == whole == judged_rows(rows, model).incidents
    )


def test_every_scanner_of_a_busy_second_gets_the_same_reasons_at_any_batch_size():
    capture, model = Capture(), Model.load(MODEL)
    for i in range(20):
        scan(capture, f"10.0.0.{i}", f"10.0.1.{i}", ports=40 + i, at=i / 10)
    whole = judged(capture, model)
    assert [len(item.reasons) > 1 for item in whole.at("ended")] == [True] * 20
    assert judged(capture, model, batch=101).incidents == whole.incidents
