"""Who is logged in over SSH. An open socket is not enough: a password guesser has those too."""

import logging
import os
import re
import struct
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from pathlib import Path

from sentinel.response.nodes import Network, network_of

log = logging.getLogger(__name__)

PROC = Path("/proc")
LOGIND_SESSIONS = Path("/run/systemd/sessions")
# OpenSSH's title for a session, "sshd: ann@pts/0". Until the login it ends in a bracket: "sshd: ann [priv]".
SESSION_TITLE = re.compile(rb"sshd(-session)?: [^\s\[\0]+[\s\0]*")


def ssh_peers() -> set[str]:
    """Root can tell every session from sshd's processes. Others rely on the system's login records."""
    peers, hidden = set(), False
    sessions = list(_session_processes())
    if sessions:
        connected = _connected()
        for process in sessions:
            try:
                peers |= {connected[link] for link in _open_files(process) if link in connected}
            except PermissionError:
                hidden = True
    recorded = set(_recorded())
    if hidden and not recorded:
        _warn_of_hidden_session()
    return peers | {str(network.network_address) for network in recorded}


def _session_processes() -> Iterator[Path]:
    for process in PROC.glob("[0-9]*"):
        with suppress(OSError):
            named = (process / "comm").read_bytes().startswith(b"sshd")
            if named and SESSION_TITLE.fullmatch((process / "cmdline").read_bytes()):
                yield process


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


def _recorded() -> Iterator[Network]:
    hosts = os.environ.get("SSH_CONNECTION", "").split()[:1]
    for session in LOGIND_SESSIONS.glob("*"):
        with suppress(OSError):
            record = session.read_text("latin-1") if session.is_file() else ""  # the others are pipes
            if "\nSTATE=closing" not in record:
                hosts += re.findall(r"^REMOTE_HOST=\"?([^\"\n]+)", record, re.M)
    with suppress(OSError, subprocess.SubprocessError):
        listing = subprocess.run(["who"], capture_output=True, encoding="latin-1", timeout=5).stdout
        hosts += re.findall(r"\((\S+)\)$", listing, re.M)
    for host in hosts:
        with suppress(ValueError):  # a host name, or a local display
            yield network_of(host)


@cache
def _warn_of_hidden_session() -> None:
    log.warning(
        "Someone is logged in over SSH, and sentinel may not see from where. "
        "Put your operators' addresses in blocking.allow."
    )
