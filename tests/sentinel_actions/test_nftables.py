import socket
import time
from pathlib import Path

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


def of_store(path, *ever_barred):
    action = Nftables()
    action.use_store(Path(path), set(ever_barred))
    return action


def ruleset(host):
    return host.run("nft", "list", "ruleset").stdout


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
        "flush set inet sentinel blocked4SUFFIX",
        "flush chain inet sentinel inputSUFFIX",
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
    server.run("nft", damage.replace("SUFFIX", action._suffix))
    assert listing("--terse") == before
    assert blocks[0].node in listing()


def test_kernel_expires_a_block_by_itself_and_none_is_written_without_a_timeout(lab):
    server, attacker = lab.host("server"), lab.host("attacker")
    (block,) = enforce(server, attacker.ip, seconds=3)
    assert f"{attacker.ip} timeout" in ruleset(server)
    wait_until(lambda: attacker.ip not in ruleset(server), "the expiry")
    assert time.time() > block.expires_at - 0.1
    for seconds in 0, -5:
        enforce(server, attacker.ip)
        assert attacker.ip in ruleset(server)
        enforce(server, attacker.ip, seconds=seconds)
        assert attacker.ip not in ruleset(server)


def test_runs_with_different_stores_keep_their_own_blocks_and_one_command_lifts_all(lab):
    server, one, two = map(lab.host, ["server", "one", "two"])
    servers.web(server)
    first, second = of_store("/a/nodes.db"), of_store("/b/nodes.db")
    blocks = enforce(server, one.ip, action=first)
    enforce(server, one.ip, two.ip, action=second)
    before = server.run("nft", "--terse", "--handle", "list", "ruleset").stdout
    with server.inside():
        first.reconcile(blocks)
    assert server.run("nft", "--terse", "--handle", "list", "ruleset").stdout == before
    enforce(server, action=second)
    assert clients.fetch(two, server.ip, limit=30)
    assert not clients.fetch(one, server.ip, limit=0.3)
    server.run("nft", "delete table inet sentinel")
    assert clients.fetch(one, server.ip, limit=30)


def test_each_store_takes_over_its_own_blocks_from_an_earlier_releases_table(lab):
    server, one, two = map(lab.host, ["server", "one", "two"])
    servers.web(server)
    prefix = one.ip6.removesuffix("1")
    both = f"{one.ip} timeout 1h, {two.ip} timeout 1h"
    rules = "ip saddr @blocked4 drop; ip6 saddr & ffff:ffff:ffff:ffff:: @blocked6_64 drop;"
    table = f"""table inet sentinel {{
        set blocked4 {{ type ipv4_addr; flags timeout; elements = {{ {both} }}; }}
        set blocked6 {{ type ipv6_addr; flags timeout; }}
        set blocked6_64 {{ type ipv6_addr; flags timeout; elements = {{ {prefix} timeout 1h }}; }}
        chain input {{ type filter hook input priority -10; {rules} }}
        chain forward {{ type filter hook forward priority -10; {rules} }}
    }}"""
    server.run("nft", "--file", "-", input=table)
    first = of_store("/a/nodes.db", one.ip, f"{prefix}/64")
    enforce(server, one.ip, action=first)
    assert clients.fetch(one, server.ip6, limit=30)
    assert not clients.fetch(one, server.ip, limit=0.3)
    enforce(server, action=first)
    assert clients.fetch(one, server.ip, limit=30)
    assert not clients.fetch(two, server.ip, limit=0.3)
    enforce(server, action=of_store("/b/nodes.db", two.ip))
    assert clients.fetch(two, server.ip, limit=30)
    assert "set blocked4 " not in ruleset(server)


def test_table_of_someone_else_cannot_be_chosen():
    with pytest.raises(SentinelError, match=r"nftables\.table"):
        Nftables("filter").open()
