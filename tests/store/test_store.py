import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sentinel import Block, SentinelError, Status
from sentinel.store import store as module
from sentinel.store.nodes import Node
from sentinel.store.store import Store, store_path


def test_store_of_version_1_opens_whole(tmp_path):
    with Store(Path(shutil.copy(Path(__file__).parent / "fixtures/nodes-1.db", tmp_path))) as store:
        assert store.get("203.0.113.9") == Node(
            "203.0.113.9", Status.BLOCKED, 1000, "malicious scan", 3400, "0a1b2c3d", None, 2, 3400
        )
        assert store.get("2001:db8::/64").strike == 1001
        assert Block("obs:3", Status.BLOCKED, "flooding", None) in store.blocks()
        assert store.ever_barred() == {"203.0.113.9", "obs:3"}
        assert store.allowed() == [("192.0.2.0/24", 1003, "office")]
        assert [(entry.decision.node, entry.actor) for entry in store.audit()] == [
            ("203.0.113.9", "sentinel"),
            ("2001:db8::/64", "sentinel"),
            ("obs:3", "root"),
        ]


def test_store_is_bounded_and_a_crowd_of_suspects_pushes_out_no_block_or_offender(monkeypatch):
    monkeypatch.setattr(module, "MAX_NODES", 200)
    monkeypatch.setattr(module, "MAX_AUDIT", 300)
    kept = [Node("192.0.2.1", Status.BLOCKED, expires_at=9), Node("192.0.2.2", offences=1)]
    with Store() as store:
        for node in *kept, *(Node(f"2001:db8::{n}", Status.SUSPICIOUS, since=n) for n in range(1, 2000)):
            store.put(node)
            store.record(node, "sentinel")
        assert len(store.nodes()) <= 300
        assert len(store.audit()) <= 400
        assert [store.get(node.name) for node in kept] == kept


@pytest.mark.parametrize(
    ("ours", "change", "message"),
    [
        (True, "PRAGMA user_version = 2", "newer sentinel"),
        (False, "CREATE TABLE mine (a)", "not a node store"),
    ],
)
def test_newer_or_foreign_database_is_refused_untouched(tmp_path, ours, change, message):
    path = tmp_path / "nodes.db"
    if ours:
        with Store(path):
            pass
    with closing(sqlite3.connect(path)) as db:
        db.execute(change)
    before = path.read_bytes()
    with pytest.raises(SentinelError, match=message):
        Store(path)
    assert path.read_bytes() == before


def test_damaged_store_is_named(tmp_path):
    (tmp_path / "nodes.db").write_text("not a database" * 100)
    with pytest.raises(SentinelError, match=r"nodes\.db: file is not a database"):
        Store(tmp_path / "nodes.db")


def test_new_store_is_private_and_the_services_store_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "SERVICE_FOLDER", tmp_path)
    with Store(store_path(None)) as store:
        assert store.path.parent != tmp_path
        assert store.path.stat().st_mode & 0o077 == 0
    monkeypatch.delenv("XDG_STATE_HOME")
    assert store_path(None) == tmp_path / "nodes.db"


def test_user_without_sudo_is_told_that_the_service_has_another_store(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(module, "SERVICE_FOLDER", tmp_path)
    monkeypatch.setattr(os, "access", lambda *_: False)
    monkeypatch.delenv("XDG_STATE_HOME")
    assert store_path(None).parent != tmp_path
    assert "sudo" in caplog.text


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away")
def test_store_that_root_makes_in_the_services_folder_belongs_to_the_service(tmp_path):
    os.chown(tmp_path, 4321, 4321)
    with Store(tmp_path / "nodes.db"):
        assert {path.stat().st_uid for path in tmp_path.glob("nodes.db*")} == {4321}


def test_writer_that_hangs_is_waited_for_once_and_the_store_recovers(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "PATIENCE", 10)
    with Store(tmp_path / "nodes.db") as store, Store(store.path) as other:
        with other.transaction(), pytest.raises(SentinelError, match="locked"), store.transaction():
            pass
        assert store._run("PRAGMA busy_timeout") == [(0,)]
        with store.transaction():
            assert store._run("PRAGMA busy_timeout") == [(10,)]
