"""Blocks as nftables sets, in a table of sentinel's own."""

import json
import math
import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import ip_network
from typing import Any

from sentinel import Block, Enforcer, SentinelError

# By prefix length. Sets of exact keys, unlike sets of ranges, let an address and its /64 expire apart.
SETS = {
    32: ("blocked4", "ipv4_addr", {"payload": {"protocol": "ip", "field": "saddr"}}),
    128: ("blocked6", "ipv6_addr", {"payload": {"protocol": "ip6", "field": "saddr"}}),
    64: (
        "blocked6_64",
        "ipv6_addr",
        {"&": [{"payload": {"protocol": "ip6", "field": "saddr"}}, "ffff:ffff:ffff:ffff::"]},
    ),
}
PRIORITY = -10  # just ahead of the usual filter chains


@dataclass
class Nftables(Enforcer):
    """Drops what blocked addresses send to or through this host. The kernel expires each block."""

    name = "nftables"
    table: str = "sentinel"
    """The table, in the inet family. It is replaced as a whole, so its name must start with "sentinel"."""
    _written: object = field(init=False, default=None, repr=False)

    def open(self) -> None:
        if not re.fullmatch(r"sentinel\w{0,20}", self.table, re.ASCII):
            raise SentinelError('Bad setting "nftables.table": use a name such as sentinel or sentinel_dmz.')
        self._nft("--check", "--file", "-", commands=self._rebuild([]))

    def reconcile(self, blocks: Sequence[Block]) -> None:
        wanted = {(block.node, block.expires_at) for block in blocks}
        if (wanted, self._listing()) != self._written:
            self._nft("--file", "-", commands=self._rebuild(blocks))
            listing = self._listing()
            self._written = listing and (wanted, listing)

    def _listing(self) -> str | None:
        """The table as the kernel has it, less the countdowns."""
        try:
            return re.sub(r'"expires": \d+', "", self._nft("list", "table", "inet", self.table))
        except SentinelError:  # it is gone
            return None

    def _rebuild(self, blocks: Sequence[Block]) -> list[dict[str, Any]]:
        """One transaction, so there is no moment without the blocks."""
        elements: dict[int, list[object]] = {length: [] for length in SETS}
        now = time.time()
        for block in blocks:
            # To the kernel a timeout of 0 means for ever.
            if block.expires_at and block.expires_at > now:
                network = ip_network(block.node)
                element = {"val": str(network.network_address), "timeout": math.ceil(block.expires_at - now)}
                elements[network.prefixlen].append({"elem": element})
        table = {"table": {"family": "inet", "name": self.table}}
        inside = {"family": "inet", "table": self.table}
        additions: list[dict[str, Any]] = [table]
        for length, (name, kind, _) in SETS.items():
            additions.append({"set": {**inside, "name": name, "type": kind, "flags": ["timeout"]}})
            if elements[length]:
                additions.append({"element": {**inside, "name": name, "elem": elements[length]}})
        for hook in "input", "forward":
            chain = {"name": hook, "type": "filter", "hook": hook, "prio": PRIORITY, "policy": "accept"}
            additions.append({"chain": {**inside, **chain}})
            for name, _, source in SETS.values():
                match = {"match": {"op": "==", "left": source, "right": f"@{name}"}}
                additions.append({"rule": {**inside, "chain": hook, "expr": [match, {"drop": None}]}})
        # Adding the table first makes deleting it safe when there is none.
        return [{"add": table}, {"delete": table}, *({"add": item} for item in additions)]

    def _nft(self, *words: str, commands: list[dict[str, Any]] | None = None) -> str:
        program = shutil.which("nft", path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")
        if program is None:
            raise SentinelError(
                "Blocking needs the nft program, on Linux. Install nftables, or leave out --block."
            )
        done = subprocess.run(
            [program, "--json", *words],
            input=json.dumps({"nftables": commands}) if commands else "",
            capture_output=True,
            text=True,
            timeout=30,
            env={"LC_ALL": "C"},
            start_new_session=True,  # out of reach of Ctrl-C
        )
        if "not permitted" in done.stderr:
            raise SentinelError(
                "Changing the firewall needs CAP_NET_ADMIN. Run sentinel with sudo, or as a service with "
                "AmbientCapabilities=CAP_NET_RAW CAP_NET_ADMIN, or leave out --block."
            )
        if done.returncode:
            raise SentinelError(f"nft refused: {' '.join(done.stderr.split())[:300]}")
        return done.stdout
