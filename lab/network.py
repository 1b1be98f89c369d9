"""The lab's namespaces, its bridge and its addresses."""

import secrets
import shutil
import subprocess
import sys
import tempfile
from ipaddress import ip_network
from pathlib import Path
from typing import Self

from lab.hosts import Host

IPV4 = ip_network("198.18.0.0/15")
IPV6 = ip_network("fd5e::/32")

# Waits for its input to close, so it also cleans up after a lab whose owner was killed.
JANITOR = """
for namespace in $(cat); do
    for pid in $(ip netns pids "$namespace"); do kill -KILL "$pid"; done
    ip netns delete "$namespace"
done 2>/dev/null
rm -rf "$1"
"""


def unavailable(*programs: str) -> str | None:
    """Why a lab that runs these programs cannot be built here, or None if it can."""
    if sys.platform != "linux":
        return "the lab needs Linux network namespaces"
    if missing := [name for name in ("ip", "unshare", "ethtool", *programs) if not shutil.which(name)]:
        return f"the lab needs {', '.join(missing)}"
    trial = subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True, text=True)
    return f"the lab needs root: {trial.stderr.strip()}" if trial.returncode else None


class Lab:
    """Hosts on one bridge. Leaving the `with` block ends their processes and removes them."""

    switch: Host
    """The namespace of the bridge, whose `interface` sees every packet. It has no address."""
    folder: Path
    """Scratch space, removed with the lab."""

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="lab-"))
        self.folder.chmod(0o755)  # servers drop root
        self._prefix = f"lab-{secrets.token_hex(4)}"
        self._hosts: list[Host] = []
        self._addresses = 0
        self._janitor = subprocess.Popen(
            ["sh", "-c", JANITOR, "janitor", self.folder],
            stdin=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.switch = self._namespace("switch", "br0")
        self.switch.sysctl("net.ipv6.conf.default.disable_ipv6=1")
        self.switch.configure("link add name br0 up promisc on type bridge mcast_snooping 0")
        return self

    def __exit__(self, *error: object) -> None:
        self._janitor.communicate()
        for host in self._hosts:
            host.reap()

    def host(self, name: str) -> Host:
        """A new host with `ip` and `ip6` on its interface eth0. On the bridge, its port is `port`."""
        host = self._namespace(name, "eth0")
        host.port = f"port{len(self._hosts)}"
        self.switch.configure(
            f"link add name {host.port} up master br0 type veth peer name eth0 netns {host.namespace}"
        )
        host.sysctl("net.ipv6.conf.eth0.accept_dad=0", "net.ipv6.conf.eth0.router_solicitations=0")
        # Without offloads, a capture shows the packets that a wire would carry.
        host.run("ethtool", "--offload", "eth0", "tx", "off", "tso", "off", "gso", "off")
        host.configure("link set lo up", "link set eth0 up")
        (host.ip,), (host.ip6,) = self.assign(host, 1), self.assign(host, 1, version=6)
        return host

    def assign(self, host: Host, count: int, *, version: int = 4) -> list[str]:
        """Give a host more addresses, to be swept or forged. Each IPv6 address is in a /64 of its own."""
        numbers = range(self._addresses + 1, self._addresses + 1 + count)
        self._addresses += count
        network = IPV4 if version == 4 else IPV6
        addresses = [str(network[number if version == 4 else (number << 64) + 1]) for number in numbers]
        options = f"dev {host.interface}" + (" nodad" if version == 6 else "")
        host.configure(*(f"address add {address}/{network.prefixlen} {options}" for address in addresses))
        host.addresses += addresses
        return addresses

    def require_assigned(self, addresses: list[str]) -> None:
        """Refuse to aim at, or to forge, an address that no host of this lab has."""
        if foreign := set(addresses).difference(*(host.addresses for host in self._hosts)):
            raise ValueError(f"{min(foreign)} is not assigned to a host of this lab")

    def _namespace(self, name: str, interface: str) -> Host:
        host = Host(self, f"{self._prefix}-{name}", interface, self.folder / name)
        host.folder.mkdir()
        print(host.namespace, file=self._janitor.stdin, flush=True)
        subprocess.run(["ip", "netns", "add", host.namespace], check=True)
        self._hosts.append(host)
        return host
