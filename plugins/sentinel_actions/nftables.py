"""Blocks as nftables sets, in a table of sentinel's own."""

import hashlib
import json
import math
import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_network
from pathlib import Path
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
HOOKS = "input", "forward"
PRIORITY = -10  # just ahead of the usual filter chains


@dataclass
class Nftables(Enforcer):
    """Drops what blocked addresses send to or through this host. The kernel expires each block."""

    name = "nftables"
    table: str = "sentinel"
    """The table, in the inet family. Its name must start with "sentinel". Runs may share it."""

    def __post_init__(self) -> None:
        self._written: object = None
        self.use_store(Path(), set())

    def use_store(self, path: Path, ever_barred: set[str]) -> None:
        """Each store has sets and chains of its own in the table, so that no run lifts another's blocks."""
        self._suffix = "_" + hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
        self._ever_barred = ever_barred

    def open(self) -> None:
        if not re.fullmatch(r"sentinel\w{0,20}", self.table, re.ASCII):
            raise SentinelError('Bad setting "nftables.table": use a name such as sentinel or sentinel_dmz.')
        self._nft("--check", "--file", "-", commands=[self._add_table(), *self._rebuild([])])

    def reconcile(self, blocks: Sequence[Block]) -> None:
        wanted = {(block.node, block.expires_at) for block in blocks}
        if (wanted, self._listing()) != self._written:
            # By itself, since the kernel wakes no dormant table in a transaction that also adds chains.
            self._nft("--file", "-", commands=[self._add_table()])
            self._nft("--file", "-", commands=self._rebuild(blocks))
            if commands := self._take_over():
                self._nft("--file", "-", commands=commands)
            listing = self._listing()
            self._written = listing and (wanted, listing)

    def _contents(self) -> list[dict[str, Any]]:
        """The table and all in it, as the kernel has them, less the countdowns."""
        try:
            listing = self._nft("list", "table", "inet", self.table)
        except SentinelError:  # it is gone
            return []
        return list(json.loads(re.sub(r', "expires": \d+', "", listing))["nftables"])

    def _listing(self) -> list[dict[str, Any]]:
        """The table's own entry, and this store's part of it."""
        return [
            part
            for item in self._contents()
            for kind, part in item.items()
            if kind == "table" or part.get("chain", part.get("name", "")).endswith(self._suffix)
        ]

    def _add_table(self) -> dict[str, Any]:
        return {"add": {"table": {"family": "inet", "name": self.table}}}

    def _take_over(self) -> list[dict[str, Any]]:
        """Take this store's blocks out of the sets without a suffix, which earlier releases left.

        Other stores' blocks stay until their own run starts, or they expire. The sets go once they are empty.
        """
        inside = {"family": "inet", "table": self.table}
        contents = self._contents()
        sets = {item["set"]["name"]: item["set"].get("elem", ()) for item in contents if "set" in item}
        chains = {item["chain"]["name"] for item in contents if "chain" in item}
        ours, others = [], False
        for length, (name, _, _) in SETS.items():
            for element in sets.get(name, ()):
                address = element["elem"]["val"] if isinstance(element, dict) else element
                if address + "/64" * (length == 64) in self._ever_barred:
                    ours.append({"delete": {"element": {**inside, "name": name, "elem": [address]}}})
                else:
                    others = True
        if others:
            return ours
        old = [("chain", hook) for hook in HOOKS if hook in chains]
        old += [("set", name) for name, _, _ in SETS.values() if name in sets]
        return [
            {verb: {kind: {**inside, "name": name}}} for kind, name in old for verb in ("flush", "delete")
        ]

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
        inside = {"family": "inet", "table": self.table}
        commands: list[dict[str, Any]] = []
        for length, (name, kind, _) in SETS.items():
            named = {**inside, "name": name + self._suffix}
            commands += [
                {"add": {"set": {**named, "type": kind, "flags": ["timeout"]}}},
                {"flush": {"set": named}},
            ]
            if elements[length]:
                commands.append({"add": {"element": {**named, "elem": elements[length]}}})
        for hook in HOOKS:
            named = {**inside, "name": hook + self._suffix}
            chain = {**named, "type": "filter", "hook": hook, "prio": PRIORITY, "policy": "accept"}
            commands += [{"add": {"chain": chain}}, {"flush": {"chain": named}}]
            for name, _, source in SETS.values():
                match = {"match": {"op": "==", "left": source, "right": f"@{name}{self._suffix}"}}
                rule = {**inside, "chain": named["name"], "expr": [match, {"drop": None}]}
                commands.append({"add": {"rule": rule}})
        return commands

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
