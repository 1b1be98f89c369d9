import pytest

from sentinel import SentinelError
from sentinel_logs import Suricata, lines
from sentinel_logs.suricata.events import NO_EVENT
from tests.sentinel_logs import logs
from tests.sentinel_logs.logs import CLIENT, SERVER, START, event, flow, ndjson, netflows, numbers, turned

OWN_ALERT = {"timestamp": logs.iso(START), "event_type": "alert", "sentinel": {"class": "scan"}}


@pytest.fixture
def read(tmp_path):
    return lambda *events, keep=(): logs.read(Suricata(), tmp_path, {"eve.json": ndjson(events)}, keep)


def test_a_flow_gives_every_column(read):
    assert read(flow(0, Label="bad"), keep=["label"])[0] == [
        {
            "ts": START + 0.25,
            "src_ip": CLIENT,
            "dst_ip": SERVER,
            "src_port": 1024,
            "dst_port": 443,
            "protocol": 6,
            "duration": 1.5,
            "one_way": False,
            "orig_flags": 0x1B,
            "resp_flags": 0x1E,
            "orig_packets": 5,
            "resp_packets": 4,
            "orig_ip_bytes": 300,
            "resp_ip_bytes": 2160,
            "name": None,
            "refused_logins": None,
            "logged_in": None,
            "label": "bad",
        }
    ]


def test_the_flags_of_an_untracked_session_are_unknown(read):
    (row,), _ = read(flow(0, tcp=dict.fromkeys(["tcp_flags", "tcp_flags_ts", "tcp_flags_tc"], "00")))
    assert (row["orig_flags"], row["resp_flags"]) == (None, None)


def test_icmp_has_type_and_code_and_other_protocols_their_number(read):
    portless = {"src_port": None, "dest_port": None, "tcp": None}
    rows, _ = read(
        flow(0, proto="IPv6-ICMP", icmp_type=1, icmp_code=4, **portless), flow(1, proto="099", **portless)
    )
    assert [(r["protocol"], r["src_port"], r["dst_port"]) for r in rows] == [(58, 1, 4), (99, None, None)]


def test_netflows_are_one_way_records(read):
    rows, _ = read(*netflows(0))
    assert [(r["one_way"], r["src_ip"], r["orig_packets"], r["orig_flags"]) for r in rows] == [
        (True, CLIENT, 5, 0x1B),
        (True, SERVER, 4, 0x1E),
    ]


@pytest.mark.parametrize("block_size", [100, 700, 1 << 20])
def test_flow_and_netflow_together_count_each_packet_once(read, monkeypatch, block_size):
    monkeypatch.setattr(lines, "BLOCK_SIZE", block_size)
    rows, _ = read(*netflows(0), flow(0), flow(1), *netflows(1), *netflows(2), flow(3), *netflows(4), flow(4))
    assert sum(row["orig_packets"] + (row["resp_packets"] or 0) for row in rows) == 5 * 9


ASKED = [{"rrname": "a.example", "rrtype": "A"}]
NAMING = {
    "v1": [
        turned(event(0, "dns", {"type": "answer", "rrname": "alias.example"})),
        event(0, "dns", {"type": "query", "rrname": "a.example"}),
    ],
    "v2 answers only": [event(0, "dns", {"version": 2, "type": "answer", "rrname": "a.example"})],
    "v3": [event(0, "dns", {"version": 3, "type": "request", "queries": q}) for q in ([], ASKED)],
    "v3 responses only": [turned(event(0, "dns", {"version": 3, "type": "response", "queries": ASKED}))],
    "http": [event(0, "http", {"hostname": "a.example", "status": "odd"})],
    "tls": [event(0, "tls", {"sni": "a.example"})],
}


@pytest.mark.parametrize("layout", NAMING)
@pytest.mark.parametrize("flows", [[flow(0)], []])
def test_a_connection_has_the_name_that_its_client_asked_for(read, layout, flows):
    rows, skipped = read(*NAMING[layout], *flows)
    assert ([(row["src_ip"], row["name"]) for row in rows], skipped) == ([(CLIENT, "a.example")], {})


def test_other_events_do_not_disturb_the_flows(read):
    stats = {"timestamp": logs.iso(START), "event_type": "stats", "stats": {"pad": "x" * (3 << 20)}}
    odd = event(1, "alert", {"metadata": {"event_type": "flow"}}, dns=[1], tcp="text", flow={"start": 5})
    rows, skipped = read(stats, flow(0), odd, OWN_ALERT, flow(2))
    assert (numbers(rows), skipped) == ([0, 2], {})


@pytest.mark.parametrize("spelling", ["FLOW", "flow.", " flow ", "", None])
def test_a_line_with_a_damaged_event_type_is_counted(read, spelling):
    rows, skipped = read(flow(0), flow(1) | {"event_type": spelling}, flow(2))
    assert (numbers(rows), skipped) == ([0, 2], {NO_EVENT: 1})


def test_a_cut_line_is_counted(tmp_path):
    rows, skipped = logs.read(Suricata(), tmp_path, {"eve.json": ndjson(map(flow, range(3)))[:-200]})
    assert (numbers(rows), skipped) == ([0, 1], {lines.CUT_SHORT: 1})


def test_a_lacking_field_is_named(read):
    with pytest.raises(SentinelError, match="lack dest_ip"):
        read(flow(0, dest_ip=None))


def test_sentinels_own_alerts_are_no_input(read):
    with pytest.raises(SentinelError, match="sentinel's own alerts"):
        read(OWN_ALERT)
