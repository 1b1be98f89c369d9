"""One network namespace, and the programs that run in it."""

from __future__ import annotations

import ctypes
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lab.network import Lab


def wait_until(ready: Callable[[], object], what: str, limit: float = 30) -> None:
    deadline = time.monotonic() + limit
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {limit} s for {what}")
        time.sleep(0.03)


def kill_group(process: subprocess.Popen[str]) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@dataclass
class Host:
    lab: Lab
    namespace: str
    interface: str
    folder: Path
    """Scratch space, and the working directory of its programs."""
    ip: str = ""
    ip6: str = ""
    port: str = ""
    addresses: list[str] = field(default_factory=list)
    _started: list[tuple[subprocess.Popen[str], threading.Timer]] = field(default_factory=list)

    def start(self, *words: object, limit: float = 300, **options: Any) -> subprocess.Popen[str]:
        """Start a program, to be killed after `limit` seconds at the latest. `options` go to Popen.

        The process is the program itself, with no wrapper in between to swallow signals.
        """
        # A proxy of the machine's is out of reach, and would keep clients from the lab's servers.
        environment = {name: text for name, text in os.environ.items() if not name.lower().endswith("_proxy")}
        options = {"stdin": subprocess.DEVNULL, "cwd": self.folder, "env": environment, **options}
        command = ["ip", "netns", "exec", self.namespace, *map(str, words)]
        process = subprocess.Popen(command, start_new_session=True, text=True, **options)
        timer = threading.Timer(limit, kill_group, [process])
        timer.daemon = True
        timer.start()
        self._started.append((process, timer))
        return process

    def run(
        self, *words: object, limit: float = 60, check: bool = True, input: str = "", **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Run a program to its end or to its limit, and keep its output."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = self.start(*words, limit=limit, errors="replace", **pipes | options)
        output, errors = process.communicate(input)
        self.reap()
        if check and process.returncode:
            raise RuntimeError(f"{words[0]} ended with {process.returncode} in {self.namespace}: {errors}")
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def reap(self) -> None:
        for process, timer in self._started:
            if process.poll() is not None:
                timer.cancel()

    def configure(self, *commands: str) -> None:
        """Run commands of `ip`."""
        self.run("ip", "-batch", "-", input="\n".join(commands))

    def sysctl(self, *settings: str) -> None:
        """Change `net.` settings, which each namespace has for itself."""
        self.run("sysctl", "--write", *settings)

    def drop(self, match: str = "meta l4proto { tcp, udp }", hook: str = "input") -> None:
        """Silently drop the packets that an nftables expression matches."""
        chain = f"chain {hook} {{ type filter hook {hook} priority 0; {match} drop; }}"
        self.run("nft", "--file", "-", input=f"table inet lab {{ {chain}; }}")

    @contextmanager
    def recording(self, path: Path, limit: float = 900) -> Iterator[None]:
        """Write what crosses this host's interface to a pcap file."""
        words = (
            "-Z",
            "root",
            "--immediate-mode",
            "-B",
            65536,
            "-s",
            1600,
            "-i",
            self.interface,
            "-w",
            path.resolve(),
        )
        tcpdump = self.start("tcpdump", *words, limit=limit, stderr=subprocess.PIPE)
        assert tcpdump.stderr
        if "listening" not in (line := tcpdump.stderr.readline()):
            raise RuntimeError(line)
        try:
            yield
        finally:
            time.sleep(0.3)  # tcpdump leaves behind what it has not yet read
            tcpdump.terminate()
            tcpdump.communicate()

    @contextmanager
    def inside(self) -> Iterator[None]:
        """Move this thread into the host for a while. Sockets opened meanwhile stay there."""
        with (
            Path("/proc/thread-self/ns/net").open() as home,
            Path("/run/netns", self.namespace).open() as here,
        ):
            enter_namespace(here.fileno())
            try:
                yield
            finally:
                enter_namespace(home.fileno())


def enter_namespace(descriptor: int) -> None:
    # os.setns came with Python 3.12.
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, 0):
        raise OSError(ctypes.get_errno(), "cannot enter the network namespace")
