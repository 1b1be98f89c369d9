import numpy as np
import pytest

from sentinel import Detector, Evidence, Host, Verdict
from sentinel.capture.sources import read_capture
from sentinel.engine.featurizing import featurize
from sentinel.engine.judging import Judge
from sentinel.testing import Capture
from tests.detection.judging import CLIENT, Log, RuleModel, flood, judged, judged_rows, log_rows, scan, visits
from tests.plugins import plugin
from tests.settings import write_settings
from tests.traffic import A6, B6, START, A, B, saved


def test_a_thousand_port_scan_is_one_incident_with_a_count():
    log = judged(scan(), RuleModel("scan", "flag == 'REJ'"))
    (alert,), (end,) = log.at("opened", "escalated"), log.at("ended")
    assert (alert.id, alert.verdict, alert.node, alert.verified) == (end.id, Verdict.MALICIOUS, A, False)
    assert alert.time < START + 2
    assert (end.connections, end.ports, end.dst_ip, end.dst_port) == (1000, 1000, B, None)
    assert end.reasons == ("tried 1,000 ports on one host in 2 s, 100% refused", "because")


def test_a_slow_scan_alerts_once_and_once_more_when_it_escalates():
    log = judged(scan(ports=30, gap=20), RuleModel("scan", "flag == 'REJ'"))
    alerts = [(item.verdict, item.connections) for item in log.at("opened", "escalated")]
    assert alerts == [(Verdict.SUSPICIOUS, 3), (Verdict.MALICIOUS, 6)]


def test_a_long_silence_ends_an_incident_and_the_next_has_its_own_id():
    log = judged(scan(scan(ports=10), ports=10, at=400), RuleModel("scan", "flag == 'REJ'"))
    first, second = log.at("ended")
    assert first.id != second.id
    assert first.time == pytest.approx(START + 301, abs=1)


def test_incidents_are_the_same_at_any_batch_size():
    capture = visits(flood(scan(ports=40, gap=0.1), [f"10.0.0.{i}" for i in range(200)]))
    model = RuleModel("flood", "count > 3")
    assert judged(capture, model, batch=37).incidents == judged(capture, model).incidents


def test_a_flood_from_many_sources_is_one_incident_on_its_target_and_accuses_nobody():
    sources = [CLIENT, *(f"10.0.{i // 250}.{i % 250}" for i in range(499))]
    (end,) = judged(visits(flood(Capture(), sources)), RuleModel("flood", "count > 20")).at("ended")
    assert (end.node, end.src_ip, end.dst_ip, end.dst_port, end.sources) == (None, None, B, 80, 500)


@pytest.mark.parametrize(
    ("label", "pings", "opened"), [("flood", 1, 0), ("flood", 300, 1), ("exploit", 1, 1)]
)
def test_one_certain_connection_opens_an_incident_but_one_packet_is_no_flood(label, pings, opened):
    capture = Capture()
    ping = capture.ping(CLIENT, B)
    for _ in range(pings):
        ping.send()
    assert len(judged(capture, RuleModel(label, "ts > 0", confidence=1.0)).at("opened")) == opened


def test_a_client_beside_a_single_flooder_is_not_accused_even_when_its_syns_fail():
    capture = visits(flood(Capture(), [A]))
    for i in range(20):
        capture.tcp(CLIENT, B, 80, at=0.3 + i / 10).syn()
    assert {item.node for item in judged(capture, RuleModel("flood", "count > 20")).incidents} == {A}


def test_features_that_forged_packets_can_move_never_support_a_block():
    log = judged(visits(Capture(), 100, gap=0.01), RuleModel("attack", "count > 20"))
    assert log.incidents
    assert {(i.verdict, i.verified, i.blockable) for i in log.incidents} == {
        (Verdict.SUSPICIOUS, False, False)
    }


@pytest.mark.parametrize(("real", "verified"), [(2, False), (6, True)])
def test_forged_packets_add_nothing_to_a_real_clients_verified_evidence(real, verified):
    capture = visits(flood(Capture(), [CLIENT]), real)
    log = judged(capture, RuleModel("guess", "dst_port == 80"))
    assert log.at("ended")[0].verdict is Verdict.MALICIOUS
    assert log.at("ended")[0].forgeable_connections == 1500
    assert any(item.verified for item in log.incidents) is verified


def test_forged_senders_cannot_crowd_out_verified_evidence(monkeypatch):
    monkeypatch.setattr("sentinel.detection.grouping.MAX_GROUPS", 3)
    capture = visits(Capture(), 8, gap=1)
    for second in range(10):
        for i in range(4):
            scan(capture, f"10.0.0.{i}", ports=9, at=second, gap=0.1)
    log = judged(capture, RuleModel("scan", "event == 'start'"))
    assert [item.connections for item in log.at("ended") if item.node == CLIENT] == [8]


def test_counts_that_have_stopped_rising_say_at_least(monkeypatch):
    monkeypatch.setattr("sentinel.detection.open_cases.MAX_MEMBERS", 10)
    (end,) = judged(scan(ports=60, gap=0.05), RuleModel("scan", "flag == 'REJ'")).at("ended")
    assert end.reasons[0].startswith("tried at least 20 ports on one host")


def test_every_ipv6_source_of_a_flood_is_counted():
    capture = Capture()
    for i in range(64):
        capture.tcp(f"2001:db8:7:{i // 8}::{i % 8 + 1}", B6, 80, at=i / 100).syn()
    assert judged(capture, RuleModel("flood", "ts > 0")).at("ended")[0].sources == 64


def test_senders_never_share_a_novelty_score_whatever_their_hashes():
    capture = Capture()
    for i in range(20):
        scan(capture, f"10.0.0.{i}", ports=3, at=i)
    host, log = Host(), Log()
    judge = Judge(host, RuleModel("x", "ts < 0", novel="ts > 0"), log, log.counts)
    for batch in featurize(read_capture(saved(capture)), host, log.counts):
        batch.rows["sender_key"] = batch.rows["src_lo"].to_numpy() << 24
        assert judge.take(batch).rows.novel.all()
    judge.finish()
    assert not log.incidents


def test_a_flood_inside_one_flow_is_seen():
    capture = Capture()
    udp = capture.udp(A, B, 9)
    for _ in range(4000):
        udp.send(1)
    (end,) = judged(capture, RuleModel("flood", "orig_packets > 100")).at("ended")
    assert end.verdict is Verdict.MALICIOUS
    assert end.reasons[0] == "sent 4,000 packets to one host on port 9 in under 1 s, 100% unanswered"


def test_whoever_only_answers_is_never_accused():
    capture = Capture()
    for i in range(50):
        capture.tcp(B, A, 1000 + i, at=i / 100).segment("SA", by="server").segment("R")
        capture.udp(A, B, 2000 + i, at=i / 100).send().unreachable()
    assert {item.node for item in judged(capture, RuleModel("scan", "ts > 0", confidence=1)).incidents} == {A}


def test_an_ipv6_sender_is_its_prefix_unless_it_is_a_neighbour():
    capture = Capture()
    for i in range(10):
        scan(capture, f"2001:db8:1::{i + 1}", B6, ports=1, at=i)
    scan(capture, "2001:db8:2::9", B6, ports=10, at=20)
    nodes = [item.node for item in judged(capture, RuleModel("scan", "flag == 'REJ'")).at("ended")]
    assert nodes == [A6.removesuffix("1") + "/64", "2001:db8:2::9"]


def test_a_class_without_a_verdict_is_at_most_suspicious_and_never_blocks():
    (end,) = judged(visits(Capture()), RuleModel("odd", "ts > 0", verdict=None)).at("ended")
    assert (end.verdict, end.blockable) == (Verdict.SUSPICIOUS, False)


@pytest.mark.parametrize(("query", "incidents"), [("ts > 0", 1), ("connection % 10 == 0", 0)])
def test_only_persistent_novelty_alerts_and_it_never_blocks(query, incidents):
    found = judged(visits(Capture(), 100), RuleModel("x", "ts < 0", novel=query)).at("ended")
    assert [(i.label, i.verdict, i.blockable) for i in found] == [
        ("unlike your traffic", Verdict.SUSPICIOUS, False)
    ] * incidents


def test_novelty_is_still_followed_after_more_senders_than_there_is_room_for(monkeypatch):
    monkeypatch.setattr("sentinel.detection.evidence.NOVEL_SENDERS", 4)
    capture = Capture()
    for i in range(20):
        scan(capture, f"10.0.0.{i}", ports=1, at=i)
    log = judged(scan(capture, ports=20, at=40), RuleModel("x", "ts < 0", novel="ts > 0"))
    assert [item.node for item in log.at("ended")] == [A]


def test_a_blocked_nodes_retries_are_no_evidence():
    assert not judged(scan(ports=50), RuleModel("scan", "flag == 'REJ'"), quiet={A: START + 1}).incidents


@pytest.mark.parametrize(
    ("rule", "left"),
    [("source = '192.0.2.0/24'", 0), ("class = 'SCAN'", 0), (f"source = '{A}'\ntarget = '10.0.0.0/8'", 1)],
)
def test_suppressed_evidence_is_counted_and_raises_nothing(rule, left):
    write_settings(f"[network]\nhome = ['{B}']\n[[network.suppress]]\n{rule}")
    log = judged(scan(ports=50), RuleModel("scan", "flag == 'REJ'"))
    assert [item.context for item in log.at("ended")] == [{"direction": "inbound"}] * left
    assert log.counts["suppressed connections"] == 50 * (1 - left)


def test_a_detector_can_blame_either_end_and_a_broken_one_stops_nothing(caplog):
    class Listed(Detector):
        name = "listed"

        def detect(self, rows):
            for row in np.flatnonzero(rows.dst_ip == B):
                yield Evidence(row, "indicator", "is on the list", Verdict.MALICIOUS, node=B, forgeable=False)

    broken = type("Broken", (Detector,), {"name": "broken", "detect": lambda self, rows: [42]})
    host = Host(plugins={"p": plugin(sentinel_detectors=[broken, Listed])})
    (end,) = judged(visits(Capture(), 1), RuleModel("x", "ts < 0"), host).at("ended")
    assert (end.node, end.dst_ip, end.verdict, end.verified) == (B, CLIENT, Verdict.MALICIOUS, True)
    assert end.reasons[1] == "is on the list"
    assert any('"broken"' in message for message in caplog.messages)


@pytest.mark.parametrize(
    ("model", "doubt"),
    [
        (RuleModel("x", "verified"), ""),
        (RuleModel("x", "verified", confidence=0.6), "not confident"),
        (RuleModel("x", "verified", Verdict.SUSPICIOUS), "only suspicious"),
        (RuleModel("x", "verified", None), "without a verdict"),
        (RuleModel("x", "count > 2"), "forged packets can move"),
    ],
)
def test_an_incident_that_may_not_block_gives_the_true_reason(model, doubt):
    last = judged(visits(Capture(), 40), model).at("ended")[0]
    assert (last.blockable, bool(last.doubt)) == (not doubt, bool(doubt))
    assert doubt in last.doubt


def test_a_first_certain_session_is_verified_and_too_little_to_wait_for():
    (alert,) = judged(visits(Capture(), 1), RuleModel("x", "verified", confidence=1.0)).at("opened")
    assert (alert.verified, alert.blockable, alert.doubt) == (
        True,
        False,
        "there is too little evidence so far",
    )


def test_forged_evidence_cannot_make_a_doubtful_real_client_blockable():
    class Mixed(RuleModel):
        def predict(self, rows):
            return super().predict(rows).assign(confidence=np.where(rows["verified"], 0.6, 0.9))

    capture = visits(scan(source=CLIENT, ports=5, gap=1), 30)
    assert not any(
        item.verified and item.blockable for item in judged(capture, Mixed("x", "ts > 0")).incidents
    )


def test_a_straggler_with_a_second_target_does_not_blur_a_floods_target():
    senders, targets = [*(f"10.0.0.{i}" for i in range(100)), CLIENT, CLIENT], [B] * 101 + [A]
    (end,) = judged_rows(log_rows(102, senders, targets, gap=0.01), RuleModel("flood", "ts > 0")).at("ended")
    assert (end.node, end.dst_ip) == (None, B)
