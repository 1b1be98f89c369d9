"""Who is never blocked."""

import math
import time
from collections.abc import Callable, Mapping
from ipaddress import ip_network
from typing import NamedTuple

from sentinel.core.errors import SentinelError
from sentinel.core.nodes import is_address
from sentinel.host.settings import Settings
from sentinel.response.surroundings import Surroundings, surroundings
from sentinel.store.nodes import Network, meets, network_of
from sentinel.store.store import Store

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


class Attack(NamedTuple):
    """An SSH session from `source` that is not older than `since` may be the attacker's: it spares nobody."""

    source: str
    since: float


class Guards:
    def __init__(
        self, settings: Settings, store: Store, look: Callable[[], Surroundings] = surroundings
    ) -> None:
        self._store = store
        self._look = look
        self._looked = -math.inf
        self._machine = Surroundings()
        self._trouble: str | None = None
        self._fixed = {
            **SPECIAL,
            **dict.fromkeys(settings.network.shared, "in a shared range"),
            **dict.fromkeys(settings.blocking.allow, "on the allow list"),
        }

    def machine(self) -> Surroundings:
        """Raises SentinelError if it cannot be told, so that nobody is blocked on a guess."""
        if time.monotonic() - self._looked > FRESH:
            try:
                self._machine, self._trouble = self._look(), None
            except (SentinelError, OSError, ValueError) as error:
                self._trouble = str(error)
            self._looked = time.monotonic()
        if self._trouble:
            raise SentinelError(self._trouble)
        return self._machine

    def objection(self, name: str, attack: Attack | None = None) -> str | None:
        """Why this node must not be blocked, if there is a reason."""
        return self.objections({name: attack}).get(name)

    def objections(self, names: Mapping[str, Attack | None]) -> dict[str, str]:
        allowed = [entry[0] for entry in self._store.allowed()]
        found = {name: f"{name} is on the allow list" for name in names if name in allowed}
        addresses = [name for name in names if is_address(name)]
        if addresses:
            listed = {network_of(name): "on the allow list" for name in allowed if is_address(name)}
            machine = self.machine()
            kept = {**self._fixed, **listed, **machine.roles}
            for name in addresses:
                if why := _objection(name, _operators(machine, names[name]) | kept):
                    found[name] = why
        return found


def _operators(machine: Surroundings, attack: Attack | None) -> dict[Network, str]:
    return {
        peer: "logged in over SSH"
        for peer, since in machine.logins.items()
        if not (attack and since >= attack.since and meets(peer, network_of(attack.source)))
    }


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
