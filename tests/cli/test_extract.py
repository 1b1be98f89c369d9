import gzip
import io
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import sentinel
from lab.hosts import wait_until
from sentinel.tables.write import row_writer
from sentinel_kdd.columns import COLUMNS
from tests.traffic import medley, pcap, saved


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.parquet"])
def test_each_format_holds_the_rows_of_the_api(cli, name):
    path = saved(medley(1))
    cli("extract", path, "-o", name)
    found = (
        pd.read_parquet(name) if "parquet" in name else pd.read_csv(name, sep="\t" if "tsv" in name else ",")
    )
    expected = sentinel.extract(path)
    assert list(found)[:7] == ["ts", "src_ip", "src_port", "dst_ip", "dst_port", "community_id", "duration"]
    found = found.sort_values("ts", ignore_index=True)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_categorical=False, rtol=1e-6)


def test_a_compressed_pipe_in_gives_kdds_41_columns_out(cli):
    with saved(gzip.compress(saved(medley(1)).read_bytes())).open("rb") as file:
        text = cli("extract", "-", "--format", "kdd", stdin=file).stdout
    rows = pd.read_csv(io.StringIO(text), header=None, names=[column.name for column in COLUMNS])
    assert len(rows) == len(sentinel.extract(saved(medley(1)))) and '"' not in text
    assert set(rows.protocol_type) == {"tcp", "udp", "icmp"}
    assert rows.duration.dtype == int


def test_no_rows_come_with_a_header_and_their_cause(cli):
    done = cli("extract", saved(pcap([b"runt", b"runt"])), "-o", "out.csv")
    assert "2 headers cut short" in done.stderr
    assert Path("out.csv").read_text().startswith("ts,src_ip,")


def test_a_failure_leaves_the_old_output_and_no_scratch_file(cli):
    Path("out.csv").write_text("precious")
    Path("notes.txt").write_text("no packets here")
    assert "not a pcap" in cli("extract", "notes.txt", "-o", "out.csv", code=1).stderr
    assert "already used" in cli("extract", "out.csv", "-o", "out.csv", code=1).stderr
    assert Path("out.csv").read_text() == "precious"
    assert sorted(os.listdir()) == ["notes.txt", "out.csv"]  # noqa: PTH208


def test_text_stays_text_in_a_spreadsheet():
    texts = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3+cmd|x", "-", "-1.5", 'a,"b"']
    with row_writer(Path("out.csv")) as write:
        write(pd.DataFrame({"=name": texts}))
    found = pd.read_csv("out.csv")
    assert list(found["'=name"]) == [f"'{text}" for text in texts[:4]] + texts[4:]


@pytest.mark.parametrize("words", [["--help"], ["extract", "in.pcap"], ["analyze", "in.pcap"]])
def test_the_quick_commands_leave_the_slow_libraries_alone(words):
    saved(medley(1, count=5))
    command = [sys.executable, "-X", "importtime", "-m", "sentinel", *words]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in lines}
    slow = {"sklearn", "xgboost", "scapy", "matplotlib", "pyshark", "simpy", "apprise"}
    assert not imported & (slow | {"numpy", "pandas"} if words == ["--help"] else slow)


def test_being_terminated_leaves_no_scratch_file():
    command = [sys.executable, "-m", "sentinel", "extract", "-", "-o", "out.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: list(Path().glob(".*/out.csv")), "the scratch file")
        process.terminate()
        assert process.wait(60) == 143
        assert process.stderr.read() == ""
    assert not list(Path().glob("*.csv"))
