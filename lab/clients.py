"""What users and attackers do to the lab's servers. Every address is checked to be the lab's own."""

import os
import random
import socket
import subprocess
import time
from collections.abc import Sequence
from typing import Literal

from lab.hosts import Host
from lab.servers import PASSWORD, USER
from lab.ssh_clients import attempt
from sentinel.testing import Ping, Tcp, Udp

ETHERNET_HEADER = 14


def url(address: str, port: int = 80, path: str = "", scheme: str = "http") -> str:
    return f"{scheme}://{f'[{address}]' if ':' in address else address}:{port}/{path}"


def fetch(host: Host, address: str, port: int = 80, *, path: str = "small", limit: float = 2) -> bool:
    """Whether the web server answers within `limit` seconds."""
    host.lab.require_assigned([address])
    words = "--fail", "--max-time", limit, "--output", os.devnull, url(address, port, path)
    return not host.run("curl", *words, check=False).returncode


def log_in(host: Host, address: str, port: int = 22, *, mistakes: int = 0, command: str = "true") -> bool:
    """Whether a user gets in over SSH after so many wrong passwords. The third ends the attempt."""
    return attempt(host, "openssh", address, port, ["mistyped"] * mistakes + [PASSWORD], command=command)


def guess(
    host: Host,
    service: Literal["ssh", "ftp"],
    address: str,
    port: int,
    *,
    passwords: int = 100,
    tasks: int = 4,
    limit: float = 60,
) -> subprocess.Popen[str]:
    """Start hydra on USER, with so many wrong passwords."""
    host.lab.require_assigned([address])
    words = host.folder / "passwords"
    words.write_text("".join(f"wrong{number**3}\n" for number in range(passwords)))
    options = "-I", "-6" if ":" in address else "-4", "-l", USER, "-P", words, "-t", tasks, "-s", port
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return host.start("hydra", *options, address, service, limit=limit, **quiet)


def flood(
    host: Host,
    address: str,
    port: int,
    sources: Sequence[str],
    *,
    count: int,
    rate: float,
    kind: str = "S",
    size: int = 0,
) -> None:
    """Send `count` packets at `rate` a second, each forged from one of `sources`.

    `kind` is "udp", "icmp" or TCP flags.
    """
    host.lab.require_assigned([address, *sources])
    chance = random.Random(0)
    with host.inside():
        raw = socket.socket(
            socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_RAW
        )

    def emit(due: float, frame: bytes) -> None:
        time.sleep(max(0, due - time.monotonic()))
        raw.sendto(frame[ETHERNET_HEADER:], (address, 0))

    with raw:
        start = time.monotonic()
        for number in range(count):
            script = (
                emit,
                (chance.choice(sources), chance.randint(1024, 65535)),
                (address, port),
                start + number / rate,
                0,
            )
            if kind in ("udp", "icmp"):
                (Udp if kind == "udp" else Ping)(*script).send(size)
            else:
                tcp = Tcp(*script)
                tcp.next_seq = {"client": chance.getrandbits(32), "server": chance.getrandbits(32)}
                tcp.segment(kind, size)
