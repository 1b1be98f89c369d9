"""Nodes: what they are called, and what is known about each."""

from dataclasses import dataclass, replace
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Self

from sentinel.core.errors import SentinelError
from sentinel.core.findings import Status
from sentinel.core.nodes import is_address, is_node_kind

Network = IPv4Network | IPv6Network


@dataclass(frozen=True)
class Node:
    name: str
    status: Status = Status.TRUSTED
    since: float = 0.0
    reason: str = ""
    expires_at: float | None = None
    incident: str | None = None
    strike: float | None = None
    """When the evidence against it began. While it is Suspicious, that is the verdict that the next one
    would be the second of. While it is barred, it is the start of the attack."""
    offences: int = 0
    served: float = 0.0
    """When its latest block ends, or ended."""

    @property
    def barred(self) -> bool:
        return self.status in (Status.WAITING, Status.BLOCKED)

    def moved(self, status: Status, now: float, reason: str, expires_at: float | None = None) -> Self:
        return replace(
            self, status=status, since=now, reason=reason, expires_at=expires_at, incident=None, strike=None
        )


def network_of(name: str) -> Network:
    """An address or range as typed. An IPv6 zone is dropped, and an IPv4-mapped address is its IPv4 one."""
    network = ip_network(name.strip().strip("[]").partition("%")[0], strict=False)
    if isinstance(network, IPv6Network) and network.prefixlen >= 96:
        mapped = network.network_address.ipv4_mapped
        return IPv4Network((mapped, network.prefixlen - 96)) if mapped else network
    return network


def node_name(text: str) -> str:
    """The one spelling of a node or a range."""
    kind, _, name = text.strip().partition(":")
    if is_node_kind(kind.lower()) and name.strip():
        return f"{kind.lower()}:{name.strip()}"
    try:
        network = network_of(text)
    except ValueError as error:
        raise SentinelError(
            f'"{text}" is not a node. Write an address, a range such as 2001:db8::/64, or KIND:NAME.'
        ) from error
    return str(network.network_address if network.num_addresses == 1 else network)


def overlap(first: str, second: str) -> bool:
    if not (is_address(first) and is_address(second)):
        return first == second
    return meets(network_of(first), network_of(second))


def meets(first: Network, second: Network) -> bool:
    return first.version == second.version and first.overlaps(second)
