"""Who is never blocked."""

import math
import time
from collections.abc import Callable
from ipaddress import ip_network

from sentinel.errors import SentinelError
from sentinel.response.nodes import Network, kind_of, meets, network_of
from sentinel.response.store import Store
from sentinel.response.surroundings import surroundings
from sentinel.settings import Settings

SPECIAL = {
    ip_network(network): role
    for role, networks in {
        "a loopback address": ("127.0.0.0/8", "::1/128"),
        "a link-local address": ("169.254.0.0/16", "fe80::/10"),
        "a multicast address": ("224.0.0.0/4", "ff00::/8"),
        "a broadcast address": ("255.255.255.255/32",),
        "an unspecified address": ("0.0.0.0/8", "::/128"),
    }.items()
    for network in networks
}
# One /64 of these holds the whole IPv4 internet, as a translator shows it.
TRANSLATED = ip_network("64:ff9b::/32")
FRESH = 1.0
"""Seconds for which a look at the machine is good: a burst of verdicts must not start a burst of programs."""


class Guards:
    def __init__(
        self, settings: Settings, store: Store, look: Callable[[], dict[Network, str]] = surroundings
    ) -> None:
        self._store = store
        self._look = look
        self._looked = -math.inf
        self._machine: dict[Network, str] = {}
        self._trouble: str | None = None
        self._fixed = {
            **SPECIAL,
            **dict.fromkeys(settings.network.shared, "in a shared range"),
            **dict.fromkeys(settings.blocking.allow, "on the allow list"),
        }

    def machine(self) -> dict[Network, str]:
        """Raises SentinelError if it cannot be told, so that nobody is blocked on a guess."""
        if time.monotonic() - self._looked > FRESH:
            try:
                self._machine, self._trouble = self._look(), None
            except (SentinelError, OSError) as error:
                self._trouble = str(error)
            self._looked = time.monotonic()
        if self._trouble:
            raise SentinelError(self._trouble)
        return self._machine

    def objection(self, name: str) -> str | None:
        """Why this node must not be blocked, if there is a reason."""
        return self.objections([name]).get(name)

    def objections(self, names: list[str]) -> dict[str, str]:
        allowed = [entry[0] for entry in self._store.allowed()]
        found = {name: f"{name} is on the allow list" for name in names if name in allowed}
        addresses = [name for name in names if kind_of(name) == "address"]
        if addresses:
            listed = {network_of(name): "on the allow list" for name in allowed if kind_of(name) == "address"}
            kept = {**self._fixed, **listed, **self.machine()}
            found |= {name: why for name in addresses if (why := _objection(name, kept))}
        return found


def _objection(name: str, kept: dict[Network, str]) -> str | None:
    node = network_of(name)
    single = node.num_addresses == 1
    if not single and (node.version, node.prefixlen) != (6, 64):
        return f"{name} is a range, and only an address or an IPv6 /64 can be blocked"
    if not single and meets(node, TRANSLATED):
        return f"{name} stands for many IPv4 hosts"
    for network, role in kept.items():
        if meets(node, network):
            return f"{name} is {role}" if single else f"{name} holds an address that is {role}"
    return None
