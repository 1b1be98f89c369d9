"""Who is logged in over SSH, and since when. An open socket is no login: a password guesser has those too."""

import logging
import os
import re
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from sentinel.store.nodes import Network, network_of

log = logging.getLogger(__name__)

PROC = Path("/proc")
LOGIND_SESSIONS = Path("/run/systemd/sessions")
UTMP = Path("/var/run/utmp")
# A user's line from utmpdump: type 7, process, id, user, terminal, host, address, time.
UTMP_LOGIN = re.compile(r"^\[7\] \[(\d+)\] (?:\[.*?\] ){3}\[(\S+) *\] \[.*?\] \[(\S+)\]$", re.M)
# OpenSSH's title for a session, "sshd: ann@pts/0". Until the login it ends in a bracket: "sshd: ann [priv]".
SESSION_TITLE = re.compile(rb"sshd(-session)?: [^\s\[\0]+[\s\0]*")
LOGIN_GRACE = 120
"""Seconds for which sshd, by default, lets a connection wait before it logs in."""
STARTED = time.time()


class _Process(NamedTuple):
    name: bytes
    parent: int
    started: float


def ssh_peers() -> dict[Network, float]:
    """Each address that is logged in, with the time of its oldest session's login.

    Root can tell every session from sshd's processes. Others rely on the system's login records.
    """
    logins: list[tuple[str, float]] = []
    hidden = False
    sessions = dict(_session_processes())
    connected = _connected() if sessions else {}
    for process, since in sessions.items():
        try:
            logins += [(connected[link], since) for link in _open_files(process) if link in connected]
        except PermissionError:
            hidden = True
    # The session that sentinel was started from is at least as old as sentinel.
    own = [(host, STARTED) for host in os.environ.get("SSH_CONNECTION", "").split()[:1]]
    recorded = _oldest([*own, *_logind(), *_utmp()])
    if hidden and not recorded:
        _warn_of_hidden_session()
    return _oldest([*logins, *((str(peer), since) for peer, since in recorded.items())])


def _oldest(logins: list[tuple[str, float]]) -> dict[Network, float]:
    found: dict[Network, float] = {}
    for host, since in sorted(logins, key=lambda login: login[1]):
        with suppress(ValueError):  # a host name, or a local display
            found.setdefault(network_of(host), since)
    return found


def _session_processes() -> Iterator[tuple[Path, float]]:
    """The process of each session, and the time of its login."""
    processes = dict(_processes())
    for pid, process in processes.items():
        if process.name.startswith(b"sshd") and SESSION_TITLE.fullmatch(_title(pid)):
            since = process.started
            # Before OpenSSH 9.8, root's session stays in the process that accepted the connection,
            # which is older than the login. Its first command is not.
            if b"[priv]" not in _title(process.parent):
                commands = [other.started for other in processes.values() if other.parent == pid]
                since = min([since + LOGIN_GRACE, *commands])
            yield PROC / str(pid), since


def _processes() -> Iterator[tuple[int, _Process]]:
    for folder in PROC.glob("[0-9]*"):
        with suppress(OSError, IndexError):  # it has ended meanwhile
            head, _, tail = (folder / "stat").read_bytes().rpartition(b")")
            fields = tail.split()
            # The kernel gives the start in whole ticks since boot. Rounding up makes no session seem older.
            start = (int(fields[19]) + 1) / os.sysconf("SC_CLK_TCK")
            boot = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
            yield int(folder.name), _Process(head.partition(b"(")[2], int(fields[1]), boot + start)


def _title(pid: int) -> bytes:
    try:
        return (PROC / str(pid) / "cmdline").read_bytes()
    except OSError:
        return b""


def _open_files(process: Path) -> Iterator[str]:
    for descriptor in range(64):  # the connection is among the first that sshd opens
        with suppress(FileNotFoundError, ProcessLookupError):
            yield str((process / "fd" / str(descriptor)).readlink())


def _connected() -> dict[str, str]:
    """The far end of each established TCP socket, by the socket's name among a process's open files."""
    found = {}
    for name in "tcp", "tcp6":
        with suppress(FileNotFoundError), (PROC / "thread-self/net" / name).open() as table:
            for fields in map(str.split, table):
                if fields[3] == "01":
                    words = [int(word, 16) for word in re.findall(".{8}", fields[2].partition(":")[0])]
                    found[f"socket:[{fields[9]}]"] = str(ip_address(struct.pack(f"={len(words)}I", *words)))
    return found


def _logind() -> Iterator[tuple[str, float]]:
    for session in LOGIND_SESSIONS.glob("*"):
        with suppress(OSError):
            text = session.read_text("latin-1") if session.is_file() else ""  # the others are pipes
            record = dict(re.findall(r"^(\w+)=\"?([^\"\n]+)", text, re.M))
            if "REMOTE_HOST" in record and record.get("STATE") != "closing":
                # logind adds the time once it has started the session, so one without it is new.
                yield record["REMOTE_HOST"], int(record.get("REALTIME", 0)) / 1e6 or time.time()


def _utmp() -> Iterator[tuple[str, float]]:
    """Through utmpdump, since `who` gives only the minute."""
    with suppress(OSError, subprocess.SubprocessError):
        dump = subprocess.run(["utmpdump", UTMP], capture_output=True, encoding="latin-1", timeout=5).stdout
        for pid, host, when in UTMP_LOGIN.findall(dump):
            with suppress(ProcessLookupError, ValueError):  # a crash leaves records behind
                with suppress(PermissionError):
                    os.kill(int(pid), 0)  # sends nothing, and only asks whether the process exists
                yield host, datetime.fromisoformat(when).timestamp()


@cache
def _warn_of_hidden_session() -> None:
    log.warning(
        "Someone is logged in over SSH, and sentinel may not see from where. "
        "Put your operators' addresses in blocking.allow."
    )
