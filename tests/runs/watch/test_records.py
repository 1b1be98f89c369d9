import subprocess
import sys
from collections import Counter

import pandas as pd

from sentinel import Host
from sentinel.runs.watch import records as module
from sentinel.runs.watch.activity import NOT_RECORDED
from sentinel.runs.watch.records import Records, record_files
from sentinel.runs.watch.retraining import RETRAINED


def test_folder_stays_under_its_cap_by_losing_our_oldest_files_alone(tmp_path, rows):
    (tmp_path / "records-mine.parquet").write_bytes(bytes(500_000))
    records = Records(tmp_path, Host({"watch": {"records_size": 0.3}}), Counter())
    for hour in range(6):
        records.add(rows.assign(ts=float(hour)))
        records.flush()
    files = record_files(tmp_path)
    assert 200_000 < sum(path.stat().st_size for path in files) <= 0.3 * 2**20
    hours = pd.concat(map(pd.read_parquet, files))["ts"]
    assert hours.is_monotonic_increasing
    assert (hours.min() > 0, hours.max()) == (True, 5)
    assert (tmp_path / "records-mine.parquet").exists()


def test_every_row_is_written_by_the_stop_or_counted(tmp_path, rows, monkeypatch):
    monkeypatch.setattr(module, "BACKLOG_BATCHES", 2)
    counts = Counter()
    records = Records(tmp_path / "new", Host(), counts)
    for _ in range(3):
        records.add(rows)
    with records.written():
        pass
    written = pd.concat(map(pd.read_parquet, record_files(tmp_path / "new")))
    assert (len(written), counts[NOT_RECORDED]) == (2 * len(rows), len(rows))
    assert {"ts", "community_id", "event", "flag", "predicted"} <= set(written)


def test_folder_that_cannot_be_written_any_more_is_a_warning_and_a_count(tmp_path, rows, caplog):
    counts = Counter()
    records = Records(tmp_path / "gone", Host(), counts)
    (tmp_path / "gone").rmdir()
    with records.written():
        records.add(rows)
    assert counts[NOT_RECORDED] == len(rows)
    assert "Writing the records failed" in caplog.text


KILLED_WHILE_WRITING = """
import os, pathlib, sys
from sentinel.core.files import atomic_output
with atomic_output(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    os.kill(os.getpid(), 9)
"""


def test_start_clears_what_a_killed_run_was_writing(tmp_path):
    folder = tmp_path / "rows"
    (folder / RETRAINED).parent.mkdir(parents=True)
    for name in "records-20010909T014640.000000Z.parquet", RETRAINED:
        subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, folder / name], timeout=120)
    assert [path.read_text() for path in folder.rglob("*") if path.is_file()] == ["half", "half"]
    Records(folder, Host(), Counter())
    assert list(folder.rglob("*")) == [(folder / RETRAINED).parent]
