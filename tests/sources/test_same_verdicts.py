"""One attack, as packets, as sentinel's own rows and as other programs' records of it."""

import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from sentinel import Host, analyze, extract, row_writer
from sentinel.runs.watch.records import Records
from sentinel.testing import Capture
from sentinel.testing.demo import demo_capture
from tests.model.test_starter import ATTACKS
from tests.traffic import snapshot_batches

RAW_IPV4 = (228).to_bytes(4, "little")


def named(path):
    """Scanners and sweepers, and the targets of floods."""
    incidents = analyze(path).incidents
    return {
        (item.label, item.dst_ip if item.label == "flood" else item.node)
        for item in incidents
        if item.label in ("scan", "sweep", "flood")
    }, {item.node for item in incidents} - {None}


def run(*words):
    if not shutil.which(words[0]):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {words[0]}")
    subprocess.run(list(map(str, words)), check=True, capture_output=True, timeout=120)


def views(capture):
    for name in "rows.csv", "rows.parquet":
        with row_writer(Path(name)) as write:
            write(extract(capture))
        yield name
    if capture.read_bytes()[20:24] == RAW_IPV4:  # the same frames, under a link type that Argus knows
        run("editcap", "-F", "pcap", "-T", "rawip", capture, capture := Path("raw.pcap"))
    run("argus", "-X", "-r", capture, "-w", "flows.argus")
    yield "flows.argus"
    Path("nfcapd").mkdir()
    run("nfpcapd", "-r", capture, "-w", "nfcapd")
    yield "nfcapd"


def assert_all_agree(capture):
    expected, accused = named(capture)
    for view in views(capture):
        found, blamed = named(view)
        assert found == expected, view
        assert blamed <= accused, view
    return expected


@pytest.mark.parametrize("name", ATTACKS)
def test_a_public_attack_names_the_same_hosts_in_every_form(public, name):
    assert_all_agree(public / f"captures/attacks/{name}.pcap")


def test_so_does_the_demo():
    assert {label for label, _ in assert_all_agree(demo_capture().write("demo.pcap"))} == {
        "scan",
        "sweep",
        "flood",
    }


def reflection():
    capture = Capture()
    for n in range(3000):
        capture.tcp("192.0.2.1", f"198.18.{n >> 8}.{n & 255}", 80, at=n / 1500).segment("SA", by="server")
    return capture.write("reflected.pcap")


def test_a_reflected_flood_never_accuses_its_victim_even_in_rows_that_do_not_say_who_sent():
    assert assert_all_agree(reflection()) == {("flood", "192.0.2.1")}
    pd.read_csv("rows.csv").drop(columns=["reversed", "orig_packets", "resp_packets"]).to_csv(
        "old.csv", index=False
    )
    assert named("old.csv") == ({("flood", "192.0.2.1")}, set())


def test_the_records_of_watch_count_each_connection_once():
    capture, host = demo_capture().write("demo.pcap"), Host()
    records = Records(Path("records"), host, Counter())
    with records.written():
        for rows in snapshot_batches([capture], host):
            records.add(rows.assign(predicted="normal", confidence=1.0, novel=False))
    stored, captured = analyze("records"), analyze(capture)
    assert stored.predicted == captured.predicted
    counts = [{item.label: item.connections for item in found.incidents} for found in (stored, captured)]
    assert counts[0] == pytest.approx(counts[1], rel=0.05)
