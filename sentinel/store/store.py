"""Node status, the allow list and the audit trail, in SQLite. Several processes may share the file."""

import errno
import logging
import os
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import platformdirs

from sentinel.core.errors import SentinelError
from sentinel.core.findings import Block, Decision, Status
from sentinel.core.nodes import kind_of
from sentinel.store.nodes import Node

log = logging.getLogger(__name__)

VERSION = 1
APPLICATION = int.from_bytes(b"sntl")
SERVICE_FOLDER = Path("/var/lib/sentinel")
MAX_NODES = 50_000
MAX_AUDIT = 100_000
PATIENCE = 2000
"""Milliseconds to wait for another process that is writing."""

_SCHEMA = (
    """CREATE TABLE nodes (name TEXT PRIMARY KEY, status TEXT NOT NULL, since REAL NOT NULL,
        reason TEXT NOT NULL, expires_at REAL, incident TEXT, strike REAL, offences INTEGER NOT NULL,
        served REAL NOT NULL, kind TEXT NOT NULL)""",
    "CREATE INDEX nodes_by_expiry ON nodes (kind, expires_at)",
    "CREATE INDEX nodes_by_status ON nodes (status)",
    """CREATE TABLE audit (id INTEGER PRIMARY KEY, node TEXT NOT NULL, status TEXT NOT NULL,
        time REAL NOT NULL, reason TEXT NOT NULL, expires_at REAL, incident TEXT, actor TEXT NOT NULL)""",
    "CREATE TABLE allowed (name TEXT PRIMARY KEY, since REAL NOT NULL, reason TEXT NOT NULL)",
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {VERSION}",
)
_BARRED = "status IN ('Waiting', 'Blocked')"
_DAMAGED = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
_UNWRITABLE = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_READONLY

T = TypeVar("T")


class StoreError(SentinelError):
    """The node store cannot be read or written."""


class UnwritableError(StoreError):
    """The disk is full, say, or another process keeps the lock. The file may still be readable."""


class Entry(NamedTuple):
    """A line of the audit trail."""

    id: int
    decision: Decision
    actor: str


def store_path(setting: Path | None) -> Path:
    """By default the service's store where it is ours to change, so that `sudo sentinel nodes` finds it."""
    if setting:
        return setting.expanduser()
    own = platformdirs.user_state_path("sentinel") / "nodes.db"
    if "XDG_STATE_HOME" in os.environ or not SERVICE_FOLDER.is_dir():
        return own
    if os.access(SERVICE_FOLDER, os.W_OK):
        return SERVICE_FOLDER / own.name
    log.warning("Using your own node store, %s. To reach the service's, use sudo.", own)
    return own


def _create(path: Path) -> None:
    """Private, since whoever can write it can block anyone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError), os.fdopen(os.open(path, os.O_CREAT | os.O_EXCL, 0o600)) as file:
        if sys.platform != "win32" and os.geteuid() == 0:  # or `sudo sentinel nodes` locks the service out
            folder = path.parent.stat()
            os.fchown(file.fileno(), folder.st_uid, folder.st_gid)


class Store:
    """Without a path it is kept in memory. Use it from one thread at a time.

    A `brief` store opens on a full disk too, where it keeps other processes out until it is closed.
    """

    def __init__(self, path: Path | None = None, brief: bool = False) -> None:
        self.path = path
        try:
            self._open(path)
        except UnwritableError:
            if not brief:
                raise
            self._open(path, alone=True)

    def _open(self, path: Path | None, alone: bool = False) -> None:
        self._damage: str | None = None
        with self._explained():
            if path:
                _create(path)
            self._db = sqlite3.connect(
                path or ":memory:", timeout=PATIENCE / 1000, isolation_level=None, check_same_thread=False
            )
        try:
            if alone:  # then SQLite needs no room on the disk for the index of its log
                self._run("PRAGMA locking_mode = EXCLUSIVE")
            self._prepare()
        except StoreError:
            self._db.close()
            raise

    def _prepare(self) -> None:
        if not self._run("SELECT 1 FROM sqlite_master"):  # only a new store needs the write lock
            with self.transaction():
                if not self._run("SELECT 1 FROM sqlite_master"):
                    for statement in _SCHEMA:
                        self._run(statement)
        if self._run("PRAGMA application_id") != [(APPLICATION,)]:
            raise StoreError(f"{self.path} is not a node store. Set policy.store to another file.")
        if self._run("PRAGMA user_version")[0][0] > VERSION:
            raise StoreError(f"The node store {self.path} is from a newer sentinel. Upgrade this one.")
        self._run("PRAGMA journal_mode = WAL")
        self._run("PRAGMA synchronous = NORMAL")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """No other process changes the store between what is read and what is written in here."""
        if self._damage:  # writing could ruin what can still be recovered
            raise self._damaged(self._damage)
        try:
            self._run("BEGIN IMMEDIATE")
        except StoreError:
            self._run("PRAGMA busy_timeout = 0")  # a writer that hangs must not delay each verdict
            raise
        self._run(f"PRAGMA busy_timeout = {PATIENCE}")
        with self._explained(), self._db:
            yield

    def write(self, change: Callable[[], T]) -> T:
        """Make a change in one transaction. `change` may be called again, so it must touch only the store."""
        with self.transaction():
            return change()

    def recover(self) -> None:
        """Called now and then in a long run, once the audit trail has been read to its end."""

    def check(self) -> None:
        """Find damage in any part of the file."""
        if self._run("PRAGMA quick_check(1)") != [("ok",)]:
            raise self._damaged("it fails SQLite's check")

    def get(self, name: str) -> Node:
        return next(iter(self._nodes("name = ?", name)), Node(name))

    def nodes(self) -> list[Node]:
        return self._nodes("1 ORDER BY since DESC")

    def due(self, kind: str, now: float) -> list[Node]:
        return self._nodes("kind = ? AND expires_at <= ? ORDER BY expires_at", kind, now)

    def barred(self) -> list[Node]:
        return self._nodes(_BARRED)

    def blocks(self) -> list[Block]:
        return [Block(node.name, node.status, node.reason, node.expires_at) for node in self.barred()]

    def ever_barred(self) -> set[str]:
        """As far back as the store remembers."""
        now = f"SELECT name FROM nodes WHERE {_BARRED} OR served > 0"
        return {name for (name,) in self._run(f"{now} UNION SELECT node FROM audit WHERE {_BARRED}")}

    def kinds(self) -> set[str]:
        """The kinds of node that it holds anything on."""
        names = "SELECT name FROM nodes UNION SELECT name FROM allowed UNION SELECT node FROM audit"
        return {kind_of(name) for (name,) in self._run(names)}

    def count_blocks(self) -> int:
        return int(self._run(f"SELECT count(*) FROM nodes WHERE {_BARRED}")[0][0])

    def put(self, node: Node) -> None:
        self._run("REPLACE INTO nodes VALUES (?,?,?,?,?,?,?,?,?,?)", *astuple(node), kind_of(node.name))

    def record(self, node: Node, actor: str) -> None:
        """Add the node's new status to the audit trail, and keep both tables within their limits."""
        self._append(
            Decision(node.name, node.status, node.since, node.reason, node.expires_at, node.incident), actor
        )

    def _append(self, decision: Decision, actor: str, number: int | None = None) -> None:
        self._run("INSERT INTO audit VALUES (?,?,?,?,?,?,?,?)", number, *astuple(decision), actor)
        latest = self.latest()
        if latest % 100 == 0:
            self._run("DELETE FROM audit WHERE id <= ?", latest - MAX_AUDIT)
            # Forged sources can fill the table, but cannot push out a block or a repeat offender.
            self._run(
                f"""DELETE FROM nodes WHERE name IN (SELECT name FROM nodes WHERE NOT {_BARRED}
                ORDER BY offences > 0, since LIMIT max(0, (SELECT count(*) FROM nodes) - ?))""",
                MAX_NODES,
            )

    def latest(self) -> int:
        """The id of the audit trail's last entry."""
        return int(self._run("SELECT coalesce(max(id), 0) FROM audit")[0][0])

    def audit(self, after: int = 0) -> list[Entry]:
        return [
            Entry(number, Decision(node, self._status(status), *rest), actor)
            for number, node, status, *rest, actor in self._run("SELECT * FROM audit WHERE id > ?", after)
        ]

    def allowed(self) -> list[tuple[str, float, str]]:
        """Each entry of the allow list: the node or range, since when, and why."""
        return self._run("SELECT * FROM allowed ORDER BY since")

    def allow(self, name: str, now: float, reason: str) -> None:
        self._run("REPLACE INTO allowed VALUES (?,?,?)", name, now, reason)

    def disallow(self, name: str) -> None:
        self._run("DELETE FROM allowed WHERE name = ?", name)

    def _nodes(self, condition: str, *values: object) -> list[Node]:
        rows = self._run(f"SELECT * FROM nodes WHERE {condition}", *values)
        return [Node(name, self._status(status), *rest) for name, status, *rest, _ in rows]

    def _status(self, text: str) -> Status:
        try:
            return Status(text)
        except ValueError as error:  # SQLite notices no damage inside a value
            raise self._damaged(str(error)) from error

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._explained():
            return self._db.execute(statement, values).fetchall()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _DAMAGED:
                raise self._damaged(str(error)) from error
            full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
            raise (UnwritableError if full or code in _UNWRITABLE else StoreError)(
                f"Cannot use the node store {self.path}: {error}. "
                "Check the file and its disk, or set policy.store."
            ) from error

    def _damaged(self, cause: str) -> StoreError:
        self._damage = cause
        return StoreError(
            f"Cannot use the node store {self.path}: {cause}. It is damaged. Restore it from a backup, or "
            "move it aside and enter its allow list again with `sentinel nodes allow`."
        )
