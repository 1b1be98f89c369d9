import socket
import time

import pytest

from lab import clients, servers
from lab.hosts import wait_until
from sentinel import Block, SentinelError, Status
from sentinel_actions.nftables import Nftables


def enforce(host, *nodes, seconds=600, action=None):
    blocks = [Block(node, Status.BLOCKED, "test", time.time() + seconds) for node in nodes]
    with host.inside():
        (action or Nftables()).reconcile(blocks)
    return blocks


def test_block_stops_ipv4_ipv6_and_a_prefix_and_spares_others(lab):
    server, client, attacker = map(lab.host, ["server", "client", "attacker"])
    servers.web(server)
    prefix = attacker.ip6.removesuffix("1") + "/64"
    for nodes in [attacker.ip, attacker.ip6], [attacker.ip, prefix], [attacker.ip, prefix, attacker.ip6]:
        enforce(server, *nodes)
        for address in server.ip, server.ip6:
            assert clients.fetch(client, address, limit=30)
            assert not clients.fetch(attacker, address, limit=0.3)
    enforce(server)
    assert clients.fetch(attacker, server.ip6, limit=30)


def test_block_also_stops_forwarded_and_established_traffic(lab):
    server, router, attacker = map(lab.host, ["server", "router", "attacker"])
    router.sysctl("net.ipv4.ip_forward=1", *(f"net.ipv4.conf.{n}.send_redirects=0" for n in ("all", "eth0")))
    attacker.configure(f"route add {server.ip} via {router.ip}")
    chain = "chain {0} {{ type filter hook {0} priority -20; accept; }}"
    router.run("nft", f"table inet theirs {{ {chain.format('input')}; {chain.format('forward')}; }}")
    for target in server, router:
        enforce(router)
        with target.inside():
            listener = socket.create_server((target.ip, 7000))
        with attacker.inside():
            link = socket.create_connection((target.ip, 7000), 30)
        with listener, link, listener.accept()[0] as far:
            link.sendall(b"before")
            assert far.recv(9) == b"before"
            enforce(router, attacker.ip)
            link.sendall(b"after")
            far.settimeout(0.5)
            with pytest.raises(TimeoutError):
                far.recv(9)
    assert "theirs" in router.run("nft", "list", "tables").stdout


@pytest.mark.parametrize(
    "damage",
    [
        "flush ruleset",
        "flush set inet sentinel blocked4",
        "flush chain inet sentinel input",
        "add table inet sentinel { flags dormant; }",
    ],
)
def test_outside_change_is_repaired_and_a_sound_table_is_left_alone(lab, damage):
    server, action = lab.host("server"), Nftables()
    blocks = enforce(server, *lab.assign(lab.host("attacker"), 1), action=action)

    def listing(*options):
        with server.inside():
            action.reconcile(blocks)
        return server.run("nft", "--stateless", *options, "list", "ruleset").stdout

    assert listing("--handle") == listing("--handle")
    before = listing("--terse")
    server.run("nft", damage)
    assert listing("--terse") == before
    assert blocks[0].node in listing()


def test_kernel_expires_a_block_by_itself_and_none_is_written_without_a_timeout(lab):
    server, attacker = lab.host("server"), lab.host("attacker")
    for seconds in 0.4, 0, -5:
        enforce(server, attacker.ip, seconds=seconds)
        wait_until(lambda: attacker.ip not in server.run("nft", "list", "ruleset").stdout, "the expiry")


def test_table_of_someone_else_cannot_be_chosen():
    with pytest.raises(SentinelError, match=r"nftables\.table"):
        Nftables("filter").open()
