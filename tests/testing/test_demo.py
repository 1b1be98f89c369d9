import json
from pathlib import Path

from sentinel.testing import demo


def test_the_demo_finds_its_five_attacks_and_keeps_the_capture_if_asked(cli):
    shown = cli("demo", "-o", "demo.pcap").stdout
    assert "5 incidents, 5 malicious" in shown
    cli("analyze", "demo.pcap", "--eve", "eve.json")
    alerts = [json.loads(line) for line in Path("eve.json").read_text().splitlines()]
    attackers = {demo.SCANNER, demo.SWEEPER, demo.GUESSER, demo.STALLER}
    assert {alert.get("src_ip") for alert in alerts} - {None} == attackers
    assert all(address in shown for address in attackers)


def test_the_demo_writes_a_report_and_leaves_no_capture_behind(cli, tmp_path):
    cli("demo", "--report", "demo.html")
    assert demo.SCANNER in Path("demo.html").read_text()
    assert not list(tmp_path.rglob("*.pcap"))


def test_the_demo_never_replaces_a_file(cli):
    Path("mine.pcap").write_text("precious")
    assert "already exists" in cli("demo", "-o", "mine.pcap", code=1).stderr
    assert Path("mine.pcap").read_text() == "precious"
