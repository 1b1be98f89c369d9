import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress

import pytest

from lab.network import unavailable
from sentinel import SentinelError, Status
from sentinel.response.control import Operator
from sentinel.store import live_store, store
from sentinel.store.live_store import LiveStore
from sentinel.store.nodes import Node
from sentinel.store.store import Store
from tests.response.test_responder import ATTACKER, Run

FRIEND, OLD = "203.0.113.1", "203.0.113.2"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(store, "PATIENCE", 10)
    monkeypatch.setattr(live_store, "RETRY", -1)


@pytest.fixture
def small_disk(tmp_path):
    if reason := unavailable():
        pytest.skip(reason)
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], check=True)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@contextmanager
def full(path):
    filler = path.with_name("filler")
    with suppress(OSError):
        filler.write_bytes(bytes(2 << 20))
    yield
    filler.unlink()


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


def prepared(path):
    with Store(path) as file:
        file.allow(FRIEND, 0, "ours")
        Run(file).see(OLD)
    return path


def check_blocking_goes_on(run):
    assert run.see(time=1) == "blocked for 10 min"
    assert "allow list" in run.see(FRIEND, time=1)
    run.responder.advance(2)
    assert set(run.blocks) == {OLD, ATTACKER}
    assert run.responder.failures.count


def check_file_catches_up(run):
    run.responder.advance(3)
    run.see("203.0.113.3", time=4)
    with Store(run.store.path) as file:
        assert {block.node for block in file.blocks()} == {OLD, ATTACKER, "203.0.113.3"}
        assert [entry.decision for entry in file.audit(1)] == run.decisions


def test_disk_that_fills_stops_no_blocking_and_loses_nothing(small_disk):
    path = prepared(small_disk / "nodes.db")
    with LiveStore(path, blocking=True) as live:
        run = Run(live)
        with full(path):
            check_blocking_goes_on(run)
        check_file_catches_up(run)


def test_blocking_starts_and_nodes_are_listed_on_a_full_disk(small_disk, cli, monkeypatch):
    path = prepared(small_disk / "nodes.db")
    monkeypatch.setenv("SENTINEL_POLICY__STORE", str(path))
    with full(path):
        assert FRIEND in cli("nodes", "list").stdout
        live = LiveStore(path, blocking=True)
        check_blocking_goes_on(run := Run(live))
    with live:
        check_file_catches_up(run)


def test_first_run_blocks_though_there_is_no_room_for_a_store(small_disk):
    path = small_disk / "nodes.db"
    with full(path):
        live = LiveStore(path, blocking=True)
        run = Run(live)
        assert run.see() == "blocked for 10 min"
    with live:
        run.responder.advance(1)
    with Store(path) as file:
        assert file.get(ATTACKER).status is Status.BLOCKED


def test_write_lock_stops_neither_blocking_nor_listing(tmp_path, cli, monkeypatch):
    path = prepared(tmp_path / "nodes.db")
    monkeypatch.setenv("SENTINEL_POLICY__STORE", str(path))
    with locked(path):
        assert FRIEND in cli("nodes", "list").stdout
        live = LiveStore(path, blocking=True)
        check_blocking_goes_on(run := Run(live))
    with live:
        check_file_catches_up(run)


def test_what_an_operator_changes_meanwhile_is_obeyed_and_kept(tmp_path):
    path = prepared(tmp_path / "nodes.db")
    with LiveStore(path, blocking=True) as live, Store(path) as file:
        run = Run(live)
        with locked(path):
            check_blocking_goes_on(run)
        Operator(file, "ann", 3).release(OLD, "sorry")
        Operator(file, "ann", 3).allow(ATTACKER, "a partner")
        assert "allow list" in run.guards.objection(ATTACKER)
        for now in 4, 5, 6:
            run.responder.advance(now)
        assert run.blocks == {}
        assert file.blocks() == []
        assert sorted(map(str, run.decisions)) == sorted(str(entry.decision) for entry in file.audit(1))


@pytest.mark.parametrize("place", [0, 4096, -4096])
def test_damaged_store_is_left_as_it_is_and_stops_blocking_but_not_alerts(tmp_path, caplog, place):
    path = prepared(tmp_path / "nodes.db")
    with Store(path) as file, file.transaction():
        for number in range(500):
            file.put(Node(f"2001:db8::{number}"))
    damaged = bytearray(path.read_bytes())
    damaged[place : place + 100] = b"\xff" * 100
    path.write_bytes(damaged)
    with pytest.raises(SentinelError, match="damaged"):
        LiveStore(path, blocking=True)
    with LiveStore(path, blocking=False) as live:
        run = Run(live, block=False)
        assert run.see() == "alert only"
        run.responder.advance(1)
    assert [decision.status for decision in run.decisions] == [Status.SUSPICIOUS]
    assert "damaged" in caplog.text
    assert path.read_bytes() == damaged


def test_damage_during_a_run_stops_no_alert_and_lifts_no_block(tmp_path):
    path = prepared(tmp_path / "nodes.db")
    with LiveStore(path, blocking=True) as live, closing(sqlite3.connect(path, isolation_level=None)) as db:
        run = Run(live)
        run.responder.advance(1)
        db.execute("UPDATE nodes SET status = 'Bl?cked'")
        assert "damaged" in run.see(OLD, time=2)
        assert run.see(time=2).startswith("alert only")
        run.responder.advance(20)
    assert set(run.blocks) == {OLD}
