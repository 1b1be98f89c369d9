import gzip
import json
import os
import random
import shutil
import time

import pytest

from sentinel import Reading, SentinelError
from sentinel_logs import Suricata, Zeek, generation, lines, live, tail
from sentinel_logs.zeek import live as zeek_live
from tests.sentinel_logs import logs
from tests.sentinel_logs.logs import conn, event, flow, ndjson, netflows, numbers, request, tsv


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(live, "PAUSE", 0)
    monkeypatch.setattr(zeek_live, "FLUSH_TIME", 0)


class Watcher:
    """Does what the host does: takes rows, and keeps the place as JSON."""

    def __init__(self, source, target):
        assert source.follows(str(target))
        self.source, self.target, self.reading = source, str(target), Reading()
        self.rows, self.place, self.stream = [], "null", None
        self.step()

    def step(self):
        self.stream = self.stream or self.source.follow(self.target, json.loads(self.place), self.reading)
        table, place = next(self.stream)
        self.rows += table.to_pylist() if table else []
        self.place = json.dumps(place)

    def stop(self):
        if self.stream:
            self.stream.close()
        self.stream = None

    def catch_up(self, quiet_steps=20):
        quiet = 0
        while quiet < quiet_steps:
            before = len(self.rows)
            self.step()
            quiet = quiet + 1 if len(self.rows) == before else 0
        return self.rows


class Writer:
    """A program that logs, and the tools that rotate its log."""

    def __init__(self, path, form, archive, chance):
        self.path, self.form, self.archive, self.chance = path, form, archive, chance
        self.count, self.rotations, self.rest, self.file, self.time = 0, 0, b"", None, time.time()
        self.open()

    def open(self):
        if self.file:
            self.file.close()
        # Zeek does not append, so a truncation leaves a hole.
        self.file, self.whole = self.path.open("ab" if self.form == "eve" else "wb", buffering=0), 0
        self.file.write(logs.header("conn", conn(0)).encode() if self.form == "tsv" else b"")

    def write(self, half=False):
        if not self.rest:
            record = (flow if self.form == "eve" else conn)(self.count)
            self.rest = (logs.rows if self.form == "tsv" else ndjson)([record]).encode()
            self.count, self.whole = self.count + 1, self.whole + (not half)
        size = self.chance.randrange(len(self.rest)) if half else len(self.rest)
        self.file.write(self.rest[:size])
        self.rest = self.rest[size:]
        self.stamp(self.file.fileno())

    def stamp(self, file):
        self.time += 1  # the file system's own clock is too coarse for a test's pace
        os.utime(file, (self.time, self.time))

    def next_name(self):
        self.rotations += 1
        stem, suffix, number = self.path.stem, self.path.suffix, self.rotations
        return self.path.with_name(
            self.chance.choice([f"{stem}{suffix}.{number}", f"{stem}.2024-01-01-00-00-{number:02}{suffix}"])
        )

    def rename(self, look):
        self.path.rename(rotated := self.next_name())
        look()
        self.write()  # before it hears of the rotation
        if not self.whole:  # a file is known by its first whole record
            self.write()
        look()
        self.open()
        return rotated

    def copytruncate(self, look):
        if not self.whole:
            self.write()
            self.write()
        self.stamp(rotated := shutil.copy(self.path, self.next_name()))
        look()
        os.truncate(self.path, 0)
        self.whole = 0
        return rotated

    def compress(self, rotated, look):
        packed = gzip.compress(rotated.read_bytes())
        self.archive.mkdir(exist_ok=True)
        target = self.archive / f"{rotated.name}.gz"
        target.write_bytes(packed[: len(packed) // 2])
        look()
        target.write_bytes(packed)
        self.stamp(target)
        look()
        rotated.unlink()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("form", ["tsv", "json", "eve"])
def test_no_record_is_lost_or_repeated_by_writes_rotations_and_restarts(tmp_path, monkeypatch, form, seed):
    chance = random.Random(f"{form}{seed}")
    monkeypatch.setattr(generation, "CHUNK_SIZE", chance.choice([600, 1 << 20]))
    monkeypatch.setattr(tail, "REMEMBERED_FILES", 4)
    monkeypatch.setattr(tail, "LATE_WRITES", chance.choice([0, 60]))
    monkeypatch.setattr(live, "LOOK_BACK", chance.choice([0, 600]))
    (current := tmp_path / "current").mkdir()
    if form == "eve":
        writer, source, target = (
            Writer(current / "eve.json", form, current, chance),
            Suricata(),
            current / "eve.json",
        )
    else:
        writer, source = Writer(current / "conn.log", form, tmp_path / "2024-01-01", chance), Zeek()
        target = chance.choice([tmp_path, current, current / "conn.log"])
    writer.time -= 5000
    writer.write()
    writer.compress(writer.rename(lambda: None), lambda: None)
    for _ in range(chance.randrange(3)):
        writer.write()
    history, watcher = writer.count, Watcher(source, target)

    def look():
        if chance.random() < (0.15 if watcher.stream else 0):
            watcher.stop()
        elif chance.random() < (0.7 if watcher.stream else 0.1):
            for _ in range(chance.randrange(1, 8)):
                watcher.step()

    for _ in range(60):
        if chance.random() < 0.8:
            writer.write(half=chance.random() < 0.3)
        else:
            rotated = chance.choice([writer.rename, writer.copytruncate])(look)
            if chance.random() < 0.6:
                writer.compress(rotated, look)
        look()
    writer.write()
    writer.write()
    writer.file.close()
    assert sorted(numbers(watcher.catch_up(200))) == list(range(history, writer.count))
    assert not watcher.reading.skipped
    watcher.stop()


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_a_removed_file_is_read_to_its_end(tmp_path, caplog):
    (path := tmp_path / "eve.json").touch()
    watcher = Watcher(Suricata(), path)
    append(path, ndjson([flow(0)]))
    watcher.catch_up()
    append(path, ndjson([flow(1)]))
    path.unlink()
    append(path, ndjson([flow(2)]))
    assert (numbers(watcher.catch_up()), caplog.text) == ([0, 1, 2], "")


def test_a_file_that_vanished_during_a_stop_is_reported(tmp_path, caplog):
    (path := tmp_path / "eve.json").write_text(ndjson([flow(0)]))
    watcher = Watcher(Suricata(), tmp_path)
    watcher.stop()
    path.write_text(ndjson([flow(1)]))
    assert numbers(watcher.catch_up()) == [1]
    assert "may be missed" in caplog.text


def test_a_line_cut_by_a_crash_is_counted_and_spoils_no_other(tmp_path):
    (path := tmp_path / "conn.log").touch()
    watcher = Watcher(Zeek(), tmp_path)
    append(path, ndjson([conn(0), conn(1)])[:-50])
    path.rename(tmp_path / "conn.log.1")
    append(path, ndjson([conn(2)]))
    assert (numbers(watcher.catch_up()), watcher.reading.skipped) == ([0, 2], {lines.CUT_SHORT: 1})


def test_a_login_from_before_a_restart_reaches_its_connection(tmp_path):
    (tmp_path / "conn.log").touch()
    watcher = Watcher(Zeek(), tmp_path)
    append(tmp_path / "ssh.log", tsv("ssh", [request(0, auth_success=True, auth_attempts=9)]))
    watcher.catch_up()
    watcher.stop()
    (tmp_path / "ssh.log").rename(tmp_path / "ssh-24-01-01_00.00.00.log")
    append(tmp_path / "dns.log", tsv("dns", [request(1, query="a.example")]))
    append(tmp_path / "conn.log", tsv("conn", [conn(0), conn(1)]))
    assert [(row["refused_logins"], row["name"]) for row in watcher.catch_up()] == [
        (8, None),
        (None, "a.example"),
    ]


def test_a_restart_neither_forgets_a_name_nor_doubles_a_flow(tmp_path):
    (path := tmp_path / "eve.json").touch()
    watcher = Watcher(Suricata(), path)
    append(path, ndjson([event(1, "tls", {"sni": "a.example"}), flow(0)]))
    watcher.catch_up()
    watcher.stop()
    append(path, ndjson([*netflows(0), flow(1)]))
    assert [row["name"] for row in watcher.catch_up()] == [None, "a.example"]


def test_only_logs_are_followed(tmp_path):
    (tmp_path / "notes.txt").write_text("hello\n")
    for target in "eth0", "any", "udp://127.0.0.1:2055", "-", tmp_path, tmp_path / "notes.txt":
        assert not Zeek().follows(str(target))
        assert not Suricata().follows(str(target))


def test_sentinels_own_alerts_cannot_be_watched(tmp_path):
    (path := tmp_path / "alerts.json").write_text('{"timestamp":"","event_type":"alert","sentinel":{}}\n')
    with pytest.raises(SentinelError, match="own alerts"):
        Watcher(Suricata(), path)
