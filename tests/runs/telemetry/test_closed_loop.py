import json

import pytest

ARFF = "data/obs/OBS-Network-DataSet_2_Aug27.arff"


def test_analyze_claims_no_block_and_leaves_the_store_alone(lines, analyzed, tmp_path):
    analyzed(lines(a="ss m"), eve=tmp_path / "eve.json")
    events = [json.loads(line) for line in (tmp_path / "eve.json").read_text().splitlines()]
    assert [event["event_type"] for event in events] == ["alert", "alert", "incident_end"]
    assert all(event["sentinel"]["action"].startswith("alert only") for event in events)
    assert not list(tmp_path.rglob("nodes.db"))


def test_a_header_alone_gives_an_empty_timeline(lines, analyzed):
    assert analyzed(lines(a=".")[:1]).timeline.nodes == {}


def test_the_uci_file_trains_and_is_analyzed_as_it_is(public, cli):
    cli("train", public / ARFF, "-o", "uci.sentinel")
    result = json.loads(cli("analyze", public / ARFF, "--model", "uci.sentinel", "--json").stdout)
    assert result["predicted"] == pytest.approx(
        {"NB-No Block": 500, "NB-Wait": 300, "No Block": 155, "Block": 120}, abs=10
    )
    assert {node: changes[-1]["status"] for node, changes in result["timeline"]["nodes"].items()} == {
        "3": "Blocked",
        "9": "Blocked",
    }
