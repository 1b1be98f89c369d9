"""The addresses that this machine cannot do without: its own, its gateways, resolvers and operators."""

import io
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sentinel.core.errors import SentinelError
from sentinel.response.logins import ssh_peers
from sentinel.store.nodes import Network, network_of

# Where /etc/resolv.conf names a local stub, the others have the servers behind it.
RESOLVER_FILES = (
    "/etc/resolv.conf",
    "/run/systemd/resolve/resolv.conf",
    "/run/NetworkManager/no-stub-resolv.conf",
    "/run/dnsmasq/resolv.conf",
)
# In the output of `ip route`. The pattern for gateways also fits a route's further hops.
GATEWAY = re.compile(rb" via (?:inet6? )?(\S+)")
BROADCAST = re.compile(rb"\nbroadcast (\S+)")
PIECE = 1 << 16


@dataclass(frozen=True)
class Surroundings:
    roles: dict[Network, str] = field(default_factory=dict)
    """Each address or range, with what it is to this machine."""
    logins: dict[Network, float] = field(default_factory=dict)
    """Each address that is logged in over SSH, and since when."""


def surroundings() -> Surroundings:
    roles: dict[Network, str] = {}
    for address, role in (*_resolvers(), *_routes(), *_own()):
        with suppress(ValueError):
            roles[network_of(address)] = role
    return Surroundings(roles, ssh_peers())  # last, since routes can take seconds and logins change most


def _own() -> Iterator[tuple[str, str]]:
    for interface in json.loads(_ip("-json", "address")):
        for address in interface.get("addr_info", ()):
            yield address.get("local", ""), "this host"
            yield address.get("address", ""), "a gateway"  # the far end of a point-to-point link
            yield address.get("broadcast", ""), "a broadcast address"


def _routes() -> Iterator[tuple[str, str]]:
    """A router may have a million. Reading them as text, a piece at a time, lets other threads run."""
    listing = io.BytesIO(_ip("route", "show", "table", "all"))
    gateways, broadcasts = set(), set()
    while lines := listing.readlines(PIECE):
        piece = b"".join([b"\n", *lines])
        gateways.update(GATEWAY.findall(piece))
        broadcasts.update(BROADCAST.findall(piece))
    yield from ((address.decode(), "a broadcast address") for address in broadcasts)
    yield from ((address.decode(), "a gateway") for address in gateways)


def _resolvers() -> Iterator[tuple[str, str]]:
    for name in RESOLVER_FILES:
        with suppress(OSError):
            for address in re.findall(r"^\s*nameserver\s+([^\s#;]+)", Path(name).read_text("latin-1"), re.M):
                yield address, "a resolver"


def _ip(*words: str) -> bytes:
    program = shutil.which("ip", path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin") or "ip"
    try:
        done = subprocess.run(
            [program, *words], capture_output=True, check=True, timeout=30, start_new_session=True
        )
        return done.stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise SentinelError(
            f"Cannot find this host's addresses and gateways, which must never be blocked: {error}. "
            "Blocking needs Linux with iproute2."
        ) from error
