import signal
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from lab import clients, servers
from lab.hosts import wait_until
from lab.sentinels import Sentinel
from sentinel import Source
from sentinel.core.state import read_state, write_state
from sentinel.sources.logs import following
from sentinel.sources.logs.following import Follower
from tests.sources.records import T, record

FIELDS = "#fields", "ts", "uid", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto", "conn_state"
HEADER = "#separator \\x09\n#path\tconn\n" + "\t".join(FIELDS) + "\n"


def append(log, ports):
    with log.open("a") as file:
        for port in ports:
            file.write(f"{time.time():.6f}\tC{port}\t203.0.113.7\t40000\t192.0.2.1\t{port}\ttcp\tS0\n")


def test_softflowd_exports_to_watch_and_a_scan_is_one_incident(lab):
    server, scanner, collector = lab.host("server"), lab.host("scanner"), lab.host("collector")
    servers.web(server)
    target = f"{collector.ip}:2055"
    sentinel = Sentinel(collector, f"udp://{target}", settings=f'netflow.exporters = ["{server.ip}"]')
    control = server.folder / "control"
    words = (
        "-d",
        "-i",
        "eth0",
        "-v",
        9,
        "-n",
        target,
        "-c",
        control,
        "-p",
        server.folder / "pid",
        "-B",
        1 << 24,
    )
    exporter = server.start("softflowd", *words, limit=90)
    wait_until(control.exists, "softflowd")
    scanner.run("nmap", "-n", "-sS", "--max-rate", 500, server.ip)

    def alerted():
        clients.fetch(collector, server.ip)  # softflowd reads its buffer only when more comes
        server.run("softflowctl", "-c", control, "expire-all")
        time.sleep(10)
        return sentinel.events()

    wait_until(alerted, "the alert", 60)
    exporter.terminate()
    sentinel.process.terminate()
    assert sentinel.process.wait(60) == 0
    (end,) = sentinel.events("incident_end")
    assert (end["src_ip"], end["dest_ip"], end["sentinel"]["class"]) == (scanner.ip, server.ip, "scan")
    assert end["sentinel"]["ports"] > 500


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_a_zeek_folder_is_followed_through_a_restart_and_a_rotation(lab, how):
    sensor = lab.host("sensor")
    (folder := sensor.folder / "zeek").mkdir()
    (log := folder / "conn.log").write_text(HEADER)
    words = folder, "--records", "rows"
    first = Sentinel(sensor, *words)
    (state,) = sensor.folder.glob("nodes.db-places/*.state")
    append(log, range(1, 13))
    wait_until(lambda: read_state(state)["source"]["held"] is not None, "the records to be held")
    first.process.send_signal(how)
    first.process.wait(60)
    append(log, range(13, 20))
    log.rename(folder / "conn.2024-01-01-00-00-00.log")
    log.write_text(HEADER)
    append(log, range(20, 25))
    second = Sentinel(sensor, *words)
    wait_until(second.events, "the alert")
    second.process.terminate()
    assert second.process.wait(60) == 0
    rows = pd.read_parquet(sensor.folder / "rows").sort_values("dst_port")
    assert rows["dst_port"].tolist() == rows["probed_ports"].tolist() == list(range(1, 25))


def test_a_state_comes_back_as_it_was_and_is_private():
    frame = pd.DataFrame({"name": pd.array(["a", None], "str"), "at": [1.5, np.nan]})
    write_state(Path("state"), {"place": {"file": [1, "x"]}, "deep": {"array": np.arange(3), "frame": frame}})
    state = read_state(Path("state"))
    assert (state["place"], state["deep"]["array"].tolist()) == ({"file": [1, "x"]}, [0, 1, 2])
    pd.testing.assert_frame_equal(state["deep"]["frame"], frame)
    assert Path("state").stat().st_mode & 0o077 == 0


def test_a_state_of_format_1_goes_on_with_its_held_records():
    follower = Follower(Source, "", Counter(), delay=0, seed=1)
    follower.restore(read_state(Path(__file__).with_name("fixtures") / "state-1.npz")["source"])
    (batch,) = follower.rest()
    assert (follower.save()["place"], batch.rows["dst_port"].tolist()) == ({"line": 3}, [22, 22, 80, 80])


@pytest.mark.parametrize("ahead", [60, 86_400])
def test_the_clock_passes_records_that_come_late_so_that_their_alert_goes_out(monkeypatch, ahead):
    class Feed(Source):
        name, recognises, read = "feed", None, None

        def follow(self, target, place, reading):
            for times in [T + ahead], [T + n / 100 for n in range(200)]:
                yield pa.Table.from_pylist([record(dport=n) | {"ts": ts} for n, ts in enumerate(times)]), None
                yield None, None

    monkeypatch.setattr(following, "EVERY", 0)
    follower = Follower(Feed(), "", Counter(), delay=0, seed=1)
    *_, scan, tick = follower.batches(threading.Event(), lambda: None, lambda: None)
    assert len(scan.rows) == 400
    assert tick.steady_clock >= scan.rows["clock"].max() + 1_000_000
    assert follower.save()["clock"]["newest"] < (T + 2) * 1_000_000
