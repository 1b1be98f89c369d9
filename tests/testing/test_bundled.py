"""The bundled plugins pass the checks that a third party's do."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from scripts.starter.scenes import Scene
from sentinel import Host
from sentinel.testing import (
    check_detector,
    check_enforcer,
    check_extractor,
    check_learner,
    check_notifier,
    check_source,
)
from sentinel_obs.extractors import COUNTERS, UCI
from tests.sentinel_flows import exports, flows, test_argus, test_aws, test_nfdump
from tests.sentinel_logs import logs

TELEMETRY = {
    "obs": COUNTERS,
    "obs-averages": ("delay", "drop_rate", "bandwidth_use"),
    "obs-uci": [column.name for column in UCI],
}
STREAMS, LEARNERS = ("kdd", "behaviour"), ("auto", "st", "mst", "ds-adaboost", "entropy")
ACTIONS = "eve", "syslog", "notify", "nftables", "controller"
SOURCES = "zeek", "suricata", "argus", "nfdump", "aws", "netflow"


@pytest.fixture
def bundled():
    ours = [plugin for plugin in Host().plugins if plugin.distribution.startswith("sentinel-ids ")]
    return {component.name: component for plugin in ours for component in plugin.components}


def test_no_bundled_component_goes_unchecked(bundled):
    assert set(bundled) == {*TELEMETRY, *STREAMS, *LEARNERS, *ACTIONS, *SOURCES, "break-in"}


def test_the_detector_keeps_the_contract(bundled):
    scene = Scene("test")
    scene.ftp_login("192.0.2.1", "192.0.2.2", 0, refusals=30, admitted=True)
    assert {item.label for item in check_detector(bundled["break-in"], scene.capture)} == {"break-in"}


def test_every_package_says_that_it_is_typed(bundled):
    for package in {"sentinel", *(kind.__module__.partition(".")[0] for kind in bundled.values())}:
        assert (resources.files(package) / "py.typed").is_file(), package


@pytest.mark.parametrize("name", STREAMS)
def test_extractors_of_connections_keep_the_contract(bundled, name):
    assert len(check_extractor(bundled[name])) > 100


@pytest.mark.parametrize("name", TELEMETRY)
def test_extractors_of_tables_keep_the_contract(bundled, name):
    table = pd.DataFrame(np.random.default_rng(0).random((12, len(TELEMETRY[name]))), columns=TELEMETRY[name])
    assert len(check_extractor(bundled[name], table.assign(node=["a", "b"] * 6))) == 12


@pytest.mark.parametrize("name", LEARNERS)
def test_learners_keep_the_contract(bundled, name):
    assert check_learner(bundled[name]).manifest.learner == name


def test_eve_keeps_the_contract(bundled):
    check_notifier(bundled["eve"], path="eve.json")
    assert len([json.loads(line) for line in Path("eve.json").read_text().splitlines()]) >= 7


def test_syslog_keeps_the_contract(bundled):
    with socket.socket(type=socket.SOCK_DGRAM) as collector:
        collector.bind(("127.0.0.1", 0))
        collector.settimeout(30)
        check_notifier(bundled["syslog"], address=f"udp://127.0.0.1:{collector.getsockname()[1]}")
        assert b"203.0.113.9" in collector.recv(9000)


def test_notify_keeps_the_contract(bundled, monkeypatch):
    bodies = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        check_notifier(bundled["notify"], urls=[f"json://127.0.0.1:{server.server_port}/"], per_minute=50)
        server.shutdown()
    assert len(bodies) >= 5


def test_nftables_keeps_the_contract(bundled, lab):
    host = lab.host("server")

    def in_force():
        sets = [
            item.get("set", {})
            for item in json.loads(host.run("nft", "-j", "list", "sets").stdout)["nftables"]
        ]
        return {e["elem"]["val"] + "/64" * ("6_64" in s["name"]) for s in sets for e in s.get("elem", ())}

    with host.inside():  # a new thread starts in the namespace of the thread that makes it
        check_enforcer(bundled["nftables"], in_force)


def test_the_controller_keeps_the_contract(bundled):
    def in_force():
        barred = set()
        for line in map(json.loads, Path("decisions.jsonl").read_text().splitlines()):
            if line["action"] == "sync":
                barred = set(line["barred"])
            else:
                (barred.discard if line["action"] == "admit" else barred.add)(line["node"])
        return {f"obs:{node}" for node in barred}

    check_enforcer(bundled["controller"], in_force, path="decisions.jsonl")


def appending(path, line):
    """`watch` and `add` for a log that grows."""

    def add(port):
        with path.open("a") as log:
            log.write(line(port))

    return {"watch": str(path), "add": add}


@pytest.mark.parametrize("as_json", [False, True])
def test_zeek_keeps_the_contract(bundled, as_json):
    def log(kind, records):
        return flows.saved(logs.ndjson(records) if as_json else logs.tsv(kind, records), f"{kind}.log")

    conn = log("conn", [logs.conn(number) for number in range(8)])
    ssl = log("ssl", [logs.request(1, version="TLSv13", cipher="x", server_name="example.org")])
    lines = logs.ndjson if as_json else logs.rows
    live = appending(conn, lambda port: lines([logs.conn(port, **{"id.resp_p": port})]))
    records = check_source(bundled["zeek"], conn, ssl, keep=["history"], **live)
    assert len(records) == 8 and records["name"][1] == "example.org"


def test_suricata_keeps_the_contract(bundled):
    eve = flows.saved(logs.ndjson(logs.flow(number, app_proto="tls") for number in range(8)), "eve.json")
    live = appending(eve, lambda port: logs.ndjson([logs.flow(port, dest_port=port)]))
    assert len(check_source(bundled["suricata"], eve, keep=["app_proto"], **live)) == 8


@pytest.mark.parametrize(
    ("name", "header", "line", "keep"),
    [
        ("argus", test_argus.CTU, lambda n: test_argus.line(time=flows.START + n), "Label"),
        ("nfdump", test_nfdump.OLD, lambda n: test_nfdump.old(back=f"{n},{60 * n}"), "stos"),
        ("aws", test_aws.HEADER, lambda n: test_aws.line(at=n), "action"),
    ],
    ids=["argus", "nfdump", "aws"],
)
def test_sources_of_flow_logs_keep_the_contract(bundled, name, header, line, keep):
    sample = flows.saved(header + "".join(map(line, range(8))))
    assert len(check_source(bundled[name], sample, keep=[keep])) == 8


def test_argus_keeps_the_contract_on_its_binary_files(bundled):
    flows.run("argus", "-X", "-r", flows.traffic(), "-w", Path("flows.argus").absolute())
    assert len(check_source(bundled["argus"], Path("flows.argus"))) >= 5


def test_nfdump_keeps_the_contract_on_its_binary_files(bundled):
    Path("flows").mkdir()
    flows.run("nfpcapd", "-r", flows.traffic(), "-w", Path("flows").absolute())
    assert len(check_source(bundled["nfdump"], next(Path("flows").glob("nfcapd.2*")))) == 10


@pytest.mark.parametrize("captured", [False, True])
def test_netflow_keeps_the_contract(bundled, captured):
    layout = exports.template(exports.FLOW)
    messages = [
        exports.ipfix(layout, exports.data(exports.FLOW, exports.flow(80 + n)), sequence=n) for n in range(8)
    ]
    sample = (
        exports.captured(*messages).write("exports.pcap") if captured else flows.saved(b"".join(messages))
    )
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    with socket.socket(type=socket.SOCK_DGRAM) as exporter:
        records = check_source(
            bundled["netflow"],
            sample,
            watch=f"udp://127.0.0.1:{address[1]}",
            add=lambda port: exporter.sendto(exports.v5(port, sequence=port), address),
            replays=False,
            exporters=["127.0.0.1"],
        )
    assert records["dst_port"].tolist() == list(range(80, 88))
