import csv
import random
import re

import pandas as pd
import pytest

from lab import clients, servers
from scripts.starter import made_attacks, made_everyday
from scripts.starter.scenes import TLS_RECORD, UNFINISHED_REQUEST, Scene
from sentinel import Verdict
from sentinel.capture.frames import Frames
from sentinel.capture.sources import read_capture, read_captures
from sentinel.capture.writer import write_pcapng
from sentinel.model import starter
from sentinel.model.model import Model
from sentinel.runs.analysis.analyze import analyze
from sentinel.testing import Capture
from sentinel_behaviour import Behaviour

FEATURES = [column.name for column in Behaviour.columns if column.role == "feature"]
CLASSES = {"normal", "scan", "sweep", "flood", "guess", "slow-http"}
ATTACKS = [
    *("darpa1998-sample", "flood-icmp-synthetic", "flood-syn-spoofed", "flood-synack-reflection"),
    *("flood-udp-isakmp", "guess-ftp-fast", "guess-ftp-slow", "guess-ssh", "scan-masscan-tcp"),
    *("scan-masscan-udp", "scan-syn-3hosts", "scan-udp-3hosts", "slowhttp-slowloris"),
    *(f"scan-nmap-{kind}" for kind in ("ack", "connect", "fin", "null", "syn", "udp", "xmas")),
    *("sweep-icmp", "sweep-tcp-syn", "sweep-udp"),
]


def blamed(*paths):
    """Each incident's attacker, or a flood's target, with its verdict."""
    return {(item.src_ip or item.dst_ip, item.verdict) for item in analyze(paths).incidents}


def moved(path, folder, start):
    """A copy of the capture that begins `start` seconds after a common moment."""

    def batches():
        shift = None
        for frames in read_capture(path):
            index = frames.index.copy()
            shift = shift or (1_900_000_000 + start) * 10**9 - index["ts"][0]
            index["ts"] += shift
            yield Frames(frames.data, index)

    write_pcapng(folder / path.name, batches())
    return folder / path.name


@pytest.fixture(scope="module")
def everyday(public, tmp_path_factory):
    """All the benign captures at once."""
    folder = tmp_path_factory.mktemp("benign")
    copies = [moved(path, folder, 0) for path in sorted((public / "captures/benign").iterdir())]
    write_pcapng(folder / "all", read_captures(copies))
    return folder / "all"


def test_the_model_and_its_seeds_know_six_classes_by_behaviour_alone():
    model, seeds = Model.load(starter.MODEL), pd.read_parquet(starter.SEEDS)
    assert set(model.classes) == set(seeds["label"]) == CLASSES
    assert list(model.features) == FEATURES == list(seeds.columns.drop(["label", "event"]))
    assert (model.predict(seeds)["predicted"].astype(str) == seeds["label"]).mean() > 0.99


def test_public_everyday_traffic_raises_nothing(everyday):
    assert blamed(everyday) == set()


@pytest.mark.parametrize("name", ATTACKS)
def test_a_public_attack_is_found_alone_and_amid_everyday_traffic(public, everyday, tmp_path, name):
    with (public / "captures/MANIFEST.tsv").open() as manifest:
        notes = {row["file"]: row["attacker addresses"] for row in csv.DictReader(manifest, delimiter="\t")}
    (address,) = re.findall(r"\d+(?:\.\d+){3}", notes[f"attacks/{name}.pcap"])
    attack = moved(public / f"captures/attacks/{name}.pcap", tmp_path, 2)
    alone = blamed(attack)
    assert {who for who, _ in alone} == {address}
    assert (address, Verdict.MALICIOUS) in alone
    assert blamed(attack, everyday) == alone


@pytest.mark.parametrize("play", sorted(set(made_everyday.PLAYS), key=str), ids=lambda play: play.__name__)
def test_a_hard_everyday_scene_that_was_not_learnt_raises_nothing(play):
    scene = Scene("test")
    play(scene)
    assert blamed(scene.capture.write("scene.pcap")) == set()


def test_a_scan_is_named_although_its_target_is_under_a_flood():
    scene = Scene("test")
    (scanner,) = made_attacks.scan_under_a_flood(scene)
    incidents = analyze(scene.capture.write("scene.pcap")).incidents
    assert {(item.label, item.node) for item in incidents} == {("scan", scanner), ("flood", None)}


def test_nothing_forged_in_a_clients_name_is_verified_evidence():
    capture, chance, client, server = Capture(), random.Random(0), "192.0.2.1", "192.0.2.2"
    for number in range(6000):
        capture.tcp(client, server, chance.choice((80, number)), at=number / 300).syn()
        if number % 30 == 0:
            capture.tcp(client, server, 80, at=number / 300, sport=1 + number).handshake().send(99).reply(
                999
            ).close()
    scored = []
    incidents = analyze(capture.write("forged.pcap"), watcher=scored.append).incidents
    assert incidents and not any(item.verified for item in incidents)
    assert set(pd.concat(scored).query("verified")["predicted"]) == {"normal"}


@pytest.mark.parametrize(("service", "port"), [("ssh", 2022), ("ftp", 4021)])
def test_in_the_lab_a_guesser_is_malicious_and_verified_and_a_user_who_mistypes_is_not(
    lab, tmp_path, service, port
):
    server, guesser, user = lab.host("server"), lab.host("guesser"), lab.host("user")
    servers.ssh(server)
    getattr(servers, service)(server, port)
    with server.recording(tmp_path / "logins.pcap"):
        hydra = clients.guess(guesser, service, server.ip, port, passwords=80, tasks=16, limit=40)
        assert all(clients.log_in(user, server.ip, mistakes=2) for _ in range(3))
        hydra.wait()
    (incident,) = analyze(tmp_path / "logins.pcap").incidents
    assert (incident.label, incident.node) == ("guess", guesser.ip)
    assert (incident.verdict, incident.verified) == (Verdict.MALICIOUS, True)


def test_no_real_connection_is_flagged_without_held_requests_or_refused_logins():
    model = Model.load(starter.MODEL)
    rows = pd.DataFrame([model.usual] * 40).assign(like_sessions=[int(1.35**n) for n in range(40)])
    assert set(model.predict(rows.assign(probe="none"))["predicted"]) == {"normal"}


@pytest.mark.parametrize(
    ("play", "label", "verdict"),
    [
        (
            lambda s: s.trickle("192.0.2.1", "192.0.2.2", 90, UNFINISHED_REQUEST),
            "slow-http",
            Verdict.MALICIOUS,
        ),
        (lambda s: s.trickle("192.0.2.1", "192.0.2.2", 90, TLS_RECORD), "slow-http", Verdict.SUSPICIOUS),
        (made_attacks.padded_guessing, "guess", Verdict.SUSPICIOUS),
        (
            lambda s: [s.ftp_login("192.0.2.1", "192.0.2.2", at, 1, True) for at in range(60)],
            "guess",
            Verdict.MALICIOUS,
        ),
        (
            lambda s: [
                s.ftp_login("192.0.2.1", "192.0.2.2", at, 3 * (at % 4 == 0), at % 4 > 0) for at in range(240)
            ],
            "guess",
            Verdict.SUSPICIOUS,
        ),
    ],
)
def test_an_attack_with_an_honest_twin_stops_at_suspicious(play, label, verdict):
    scene = Scene("test")
    play(scene)
    (incident,) = analyze(scene.capture.write("scene.pcap")).incidents
    assert (incident.label, incident.verdict) == (label, verdict)
    assert incident.blockable == (verdict is Verdict.MALICIOUS)
