"""`sentinel watch` on one of the lab's hosts."""

import json
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lab.hosts import Host, wait_until

FIRST_START = 240
"""Seconds that it may take to start, since the first run on a machine compiles."""


class Sentinel:
    """Is capturing once it is made. A host's runs of one `name` share their store and EVE file."""

    def __init__(
        self,
        host: Host,
        *words: object,
        settings: str = "",
        prefix: Sequence[object] = (),
        limit: float = 900,
        name: str = "",
    ) -> None:
        self.host = host
        folder = host.folder / name
        folder.mkdir(exist_ok=True)
        self.eve, self._log = folder / "eve.json", folder / "sentinel.log"
        config = folder / "sentinel.toml"
        config.write_text(f'policy.store = "{folder}/nodes.db"\n{settings}')
        self._command = sys.executable, "-m", "sentinel", "--config", config
        with self._log.open("w") as log:
            command = *prefix, *self._command, "watch", *words, "--eve", self.eve
            self.process = host.start(*command, limit=limit, stdout=log, stderr=subprocess.STDOUT)
        self.wait_for("Watching", FIRST_START)

    @property
    def log(self) -> str:
        return self._log.read_text()

    def wait_for(self, text: str, limit: float = 60) -> None:
        wait_until(lambda: text in self.log or self.process.poll() is not None, f'"{text}"', limit)
        if text not in self.log:
            raise RuntimeError(f"sentinel ended early: {self.log}")

    def events(self, kind: str = "alert") -> list[dict[str, Any]]:
        lines = self.eve.read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event_type"] == kind]

    def blocked(self) -> set[str]:
        """What the kernel's sets hold."""
        listing = json.loads(self.host.run("nft", "--json", "list", "sets").stdout)["nftables"]
        return {element["elem"]["val"] for item in listing for element in item.get("set", {}).get("elem", ())}

    def resident(self) -> int:
        """Its memory, in MiB."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) >> 10

    def nodes(self, *words: object) -> str:
        return self.host.run(*self._command, "nodes", *words).stdout

    def stop(self, how: signal.Signals = signal.SIGTERM) -> dict[str, int]:
        """Stop it, and give the packets, connections and drops that it reports."""
        self.process.send_signal(how)
        code = self.process.wait(120)
        totals = re.search(r"Stopped\. ([\d,]+) packets?, ([\d,]+) connections?, ([\d,]+) dropped", self.log)
        if code or not totals or "Traceback" in self.log:
            raise RuntimeError(f"sentinel ended with {code}: {self.log}")
        numbers = (int(text.replace(",", "")) for text in totals.groups())
        return dict(zip(("packets", "connections", "dropped"), numbers, strict=True))
