import shutil
import stat
from pathlib import Path

import pytest

import sentinel
from sentinel import SentinelError
from sentinel.capture.sources import read_capture
from sentinel.capture.writer import write_pcap
from sentinel.runs.inspection.dissection import summaries, trees
from sentinel.testing import Capture, demo
from tests.commands import run
from tests.traffic import A6, B6, A, B, pcap, saved

needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="install tshark")


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    path = demo.demo_capture().write(tmp_path_factory.mktemp("demo") / "demo.pcap")
    return path, {incident.src_ip: incident for incident in sentinel.analyze(path).incidents}


@pytest.mark.parametrize(("source", "name"), [(demo.GUESSER, "few.pcap"), (None, "few.pcapng")])
def test_the_saved_capture_holds_the_incidents_connections_and_needs_no_tshark(
    office, source, name, monkeypatch
):
    monkeypatch.setenv("PATH", "")
    path, incident = office[0], office[1][source]
    run("inspect", path, "--incident", incident.id[:8].upper(), "-o", name)
    rows = sentinel.extract(name)
    assert len(rows) == incident.connections
    assert (set(rows["dst_ip"]), set(rows["dst_port"])) == ({incident.dst_ip}, {incident.dst_port})
    assert Path(name).read_bytes().startswith(b"\n\r\r\n") == name.endswith("ng")
    assert stat.S_IMODE(Path(name).stat().st_mode) == 0o600


@needs_tshark
def test_the_dissection_shows_a_password_only_when_asked_for_every_field(office):
    words = "inspect", office[0], "--incident", office[1][demo.GUESSER].id
    brief = run(*words)
    assert "Request command: PASS" in brief.stdout and "(530)" in brief.stdout and "demo" not in brief.stdout
    assert brief.stdout.count(demo.GUESSER) == 40 and "--limit" in brief.stderr
    assert "Request arg: demo" in run(*words, "--full", "--limit", 20).stdout


@needs_tshark
def test_summaries_name_the_ends_and_keep_secrets():
    capture = Capture()
    request = b"GET /?token=s3cret HTTP/1.1\r\nHost: shop\r\nAuthorization: Basic czNjcmV0\r\n\r\n"
    capture.tcp(A6, B6, 80, sport=4000).segment("PA", request)
    capture.tcp(A, B, 21, at=1).segment("PA", b"s3cret\r\n")
    capture.udp(A, B, 9999, at=2).send(b"s3cret").unreachable()
    rows = summaries(saved(capture))
    assert rows[0][:3] == ["22:13:20.000000", f"[{A6}]:4000", f"[{B6}]:80"] and "GET" in rows[0][-1]
    assert rows[3][1:3] == [B, A] and "Port unreachable" in rows[3][-1]
    assert "s3cret" not in str(rows) and "s3cret" in str(trees(saved(capture)))


@needs_tshark
def test_payload_cannot_drive_the_terminal():
    capture = Capture()
    for number in range(30):
        session = capture.tcp(A, B, 21, at=number).handshake().reply(b"220 \x1b[2J\r\n")
        session.send("PASS \x1b]0;x\x07\u202e\x9b\r\n".encode()).reply(b"530 [red]no\r\n").close()
    (incident,) = sentinel.analyze(saved(capture)).incidents
    shown = run("inspect", "in.pcap", "--incident", incident.id, "--full").stdout
    assert "[red]no" in shown and shown.replace("\n", "").isprintable()


def test_mistakes_are_named_and_nothing_is_lost(office, monkeypatch):
    monkeypatch.setenv("PATH", "")
    path, wanted = office[0], office[1][demo.SCANNER].id
    Path("rows.csv").write_text("a,b\n1,2\n")
    before = path.read_bytes()
    for words, message in [
        ((path, "--incident", "zz", "-o", "few.pcap"), f"{wanted} (scan)"),
        ((path.parent, "--incident", wanted, "-o", path), "already used"),
        (("rows.csv", "--incident", wanted, "-o", "few.pcap"), "holds no packets"),
        ((path, "--incident", wanted), "apt install tshark"),
    ]:
        assert message in run("inspect", *words, code=1).stderr
    assert path.read_bytes() == before and not Path("few.pcap").exists()


def test_a_pcap_of_mixed_link_types_is_refused():
    parts = [next(read_capture(saved(pcap([bytes(40)], link), f"{link}.pcap"))) for link in (1, 101)]
    with pytest.raises(SentinelError, match="pcapng"):
        write_pcap(Path("mixed.pcap"), parts)
