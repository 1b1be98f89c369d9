"""The addresses that this machine cannot do without: its own, its gateways, resolvers and operators."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sentinel.errors import SentinelError
from sentinel.response.logins import ssh_peers
from sentinel.response.nodes import Network, network_of

# Where /etc/resolv.conf names a local stub, the others have the servers behind it.
RESOLVER_FILES = (
    "/etc/resolv.conf",
    "/run/systemd/resolve/resolv.conf",
    "/run/NetworkManager/no-stub-resolv.conf",
    "/run/dnsmasq/resolv.conf",
)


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
    for interface in _ip("address"):
        for address in interface.get("addr_info", ()):
            yield address.get("local", ""), "this host"
            yield address.get("address", ""), "a gateway"  # the far end of a point-to-point link
            yield address.get("broadcast", ""), "a broadcast address"


def _routes() -> Iterator[tuple[str, str]]:
    for route in _ip("route", "show", "table", "all"):
        if route.get("type") == "broadcast":
            yield route["dst"], "a broadcast address"
        for hop in route, *route.get("nexthops", ()):
            yield hop.get("gateway") or hop.get("via", {}).get("host", ""), "a gateway"


def _resolvers() -> Iterator[tuple[str, str]]:
    for name in RESOLVER_FILES:
        with suppress(OSError):
            for address in re.findall(r"^\s*nameserver\s+([^\s#;]+)", Path(name).read_text("latin-1"), re.M):
                yield address, "a resolver"


def _ip(*words: str) -> Any:
    program = shutil.which("ip", path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin") or "ip"
    try:
        done = subprocess.run(
            [program, "-json", *words], capture_output=True, check=True, timeout=10, start_new_session=True
        )
        return json.loads(done.stdout)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise SentinelError(
            f"Cannot find this host's addresses and gateways, which must never be blocked: {error}. "
            "Blocking needs Linux with iproute2."
        ) from error
