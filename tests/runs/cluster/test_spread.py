"""A real scheduler and two workers, on loopback."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client

import sentinel
from sentinel.testing import Capture
from tests.settings import write_settings
from tests.traffic import A, B, frames_of, medley, pcap, saved

HOURS, FILES = 4, 24


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Hours of traffic in rotated files, with connections and a slow scan that cross their borders."""
    folder = tmp_path_factory.mktemp("archive")
    seconds = HOURS * 3600
    capture = medley(1, count=8000, seconds=seconds)
    long = capture.tcp(A, B, 5432, at=100).handshake()
    for i in range(120):
        long.wait(100).send(10)
        for port in range(5):
            capture.tcp("203.0.113.9", B, 1 + 5 * i + port, at=3000 + 40 * i + port).refused()
    os.chdir(folder.parent)
    frames = frames_of(capture)
    for number in range(FILES):
        own = [frame for frame in frames if min(frame[0] * FILES // seconds, FILES - 1) == number]
        saved(pcap(own), folder / f"{number}.pcap")
    return folder


@pytest.fixture
def scheduler():
    dask, quiet = [sys.executable, "-m", "dask"], {"stderr": subprocess.DEVNULL}
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "s.json",
    ]
    processes = [subprocess.Popen([*dask, "scheduler", "--port", "0", *common], **quiet)]
    processes += [
        subprocess.Popen([*dask, "worker", "--nthreads", "1", "--no-nanny", *common], **quiet) for _ in "ab"
    ]
    try:
        with Client(scheduler_file="s.json", timeout=120) as client:
            client.wait_for_workers(2, 120)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def in_order(rows):
    return rows.sort_values(["ts", "community_id"], ignore_index=True)


def test_rows_equal_one_process_though_a_worker_dies_and_a_file_is_bad(archive, scheduler, cli):
    Path("bad.pcap").write_bytes(pcap([]) + b"\x01" * 4 + b"\xff" * 99)
    pids = scheduler.run(os.getpid)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(
            cli, "extract", archive, "bad.pcap", "-o", "rows", "--cluster", scheduler.scheduler.address
        )
        busy = []
        while not (busy or running.done()):
            busy = [
                worker
                for worker, keys in scheduler.processing().items()
                if any("work" in key for key in keys)
            ]
            time.sleep(0.005)
        os.kill(pids[busy[0]], signal.SIGKILL)
        said = running.result().stderr
    assert "bad.pcap is damaged" in said
    assert len(list(Path("rows").iterdir())) > 2
    expected = sentinel.extract(archive)
    pd.testing.assert_frame_equal(
        in_order(pd.read_parquet("rows")), in_order(expected), check_categorical=False
    )
    assert f"{expected.attrs['counts']['packets']:,} packets, {len(expected):,} connections" in said


def test_incidents_equal_one_process_on_a_local_cluster(archive, cli):
    alone = json.loads(cli("analyze", archive, "--json").stdout)
    assert "203.0.113.9" in {incident["node"] for incident in alone["incidents"]}
    assert (
        json.loads(cli("analyze", archive, "--json", "--cluster", "local", "--records", "rows").stdout)
        == alone
    )
    assert pd.read_parquet("rows").predicted.value_counts().to_dict().items() >= alone["predicted"].items()


@pytest.mark.parametrize("command", [["extract", "-o", "rows"], ["analyze"]])
def test_a_file_that_cannot_even_be_recognised_is_left_out_and_dask_stays_quiet(cli, command):
    Path("folder").mkdir()
    capture = Capture()
    capture.tcp(A, B, 80).refused()
    Path("folder/cut.pcap.gz").write_bytes(gzip.compress(capture.write("folder/good.pcap").read_bytes())[:11])
    said = cli(*command, "folder", "--cluster", "local").stderr
    assert "cut.pcap.gz is cut short before its first packet" in said
    assert "Read 2 packets, 1 connection." in said
    assert "cheduler" not in said


def test_what_only_the_workers_see_is_told_once(cli):
    capture = Capture()
    for port in range(40):
        capture.tcp(A, B, port, at=100).syn()
    frames = frames_of(capture)
    write_settings("capture.max_connections = 16")
    saved(pcap([*frames, (0, frames[0][1]), frames[0]])[:-5])
    said = " ".join(cli("extract", "in.pcap", "-o", "rows", "--cluster", "local").stderr.split())
    assert [said.count(words) for words in ("Warning", "cut short", "ended early", "steps back")] == [1] * 4


def test_a_folder_with_other_files_is_never_replaced(archive, cli):
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    assert (
        "holds something else" in cli("extract", archive, "-o", "mine", "--cluster", "local", code=1).stderr
    )
    assert Path("mine/notes.txt").exists()
