import json

import numpy as np
import pytest

from sentinel import Decision, SentinelError, Status
from sentinel.testing import incident
from sentinel_actions.eve import Eve


@pytest.fixture
def eve(tmp_path):
    action = Eve(tmp_path / "eve.json")
    action.open()
    yield action
    action.close()


def events(path):
    return [json.loads(line, parse_constant=pytest.fail) for line in path.read_text().splitlines()]


def test_alert_end_and_decision_are_eve_events(eve):
    eve.on_incident(incident(dst_port=np.uint16(22), action="blocked for 10 min"))
    eve.on_decision(Decision("203.0.113.9", Status.BLOCKED, 0, "scan", 600))
    eve.on_incident(incident(stage="ended"))
    alert, decision, end = events(eve.path)
    assert alert["timestamp"] == "2023-11-14T22:13:21.500000+0000"
    fields = [alert[name] for name in ("event_type", "src_ip", "dest_ip", "dest_port", "proto")]
    assert fields == ["alert", "203.0.113.9", "192.0.2.1", 22, "TCP"]
    assert (alert["alert"]["severity"], alert["alert"]["action"]) == (1, "blocked")
    assert (alert["sentinel"]["verdict"], alert["sentinel"]["connections"]) == ("malicious", 1000)
    assert decision["sentinel"]["expires_at"] == "1970-01-01T00:10:00.000000+0000"
    assert (end["event_type"], end["sentinel"]["incident"]) == ("incident_end", alert["sentinel"]["incident"])


def test_flood_from_many_sources_accuses_none_of_them(eve):
    eve.on_incident(incident(node=None, sources=500))
    assert "203.0.113.9" not in eve.path.read_text()


def test_text_from_packets_cannot_forge_a_line_or_break_the_json(eve):
    name = '"}\n\u2028{"event_type":"alert"}\udcff'
    eve.on_incident(incident(context={"name": name, "rate": np.float32("nan")}))
    assert [event["sentinel"]["context"] for event in events(eve.path)] == [{"name": name}]


@pytest.mark.parametrize("style", ["rename", "create", "copytruncate"])
def test_alerts_go_to_the_new_file_after_a_rotation(eve, style):
    eve.on_incident(incident(id="before"))
    if style != "copytruncate":
        eve.path.rename("eve.json.1")
    if style != "rename":
        eve.path.write_text("")
    eve.on_incident(incident(id="after"))
    assert [event["sentinel"]["incident"] for event in events(eve.path)] == ["after"]


def test_unwritable_file_is_refused_at_the_start(tmp_path):
    with pytest.raises(SentinelError, match="Cannot write alerts"):
        Eve(tmp_path / "absent/eve.json").open()


def test_new_file_is_not_for_everyone_to_read(eve):
    assert eve.path.stat().st_mode & 0o027 == 0
