import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import clients, servers
from lab.hosts import wait_until
from sentinel import Host, SentinelError
from sentinel.response import logins, surroundings
from sentinel.response.guards import Guards
from sentinel.response.nodes import node_name
from sentinel.response.store import Store


def objections(host, *names):
    with host.inside(), Store() as store:
        return Guards(Host().settings, store).objections(list(names))


def test_this_host_its_gateways_and_its_resolvers_are_never_blocked(lab, tmp_path, monkeypatch):
    server, router = lab.host("server"), lab.host("router")
    first, second, third, resolver, stranger = lab.assign(router, 5)
    server.configure(
        f"route add {stranger} via {first}",
        f"route add {resolver} table 7 nexthop via {second} nexthop via {third}",
        f"route add {lab.assign(router, 1, version=6)[0]} via {router.ip6}",
    )
    (tmp_path / "resolv.conf").write_text(f"# nameserver {stranger}\nnameserver {resolver} # ours\n")
    monkeypatch.setattr(surroundings, "RESOLVER_FILES", [tmp_path / "resolv.conf"])
    roles = {
        **dict.fromkeys([server.ip, server.ip6], "this host"),
        **dict.fromkeys([first, second, third, router.ip6], "a gateway"),
        resolver: "a resolver",
        "198.19.255.255": "a broadcast address",
    }
    assert objections(server, stranger, *roles) == {name: f"{name} is {role}" for name, role in roles.items()}


def test_logged_in_ssh_peer_is_never_blocked_but_an_open_socket_earns_nothing(lab):
    server, operator, guesser = map(lab.host, ["server", "operator", "guesser"])
    servers.ssh(server, 2222)
    with guesser.inside():
        idle = socket.create_connection((server.ip, 2222), 30)
    with idle, ThreadPoolExecutor() as pool:
        assert idle.recv(4) == b"SSH-"
        wait = f"until [ -e {server.folder}/done ]; do sleep 0.1; done"
        login = pool.submit(clients.log_in, operator, server.ip, 2222, command=wait)
        try:
            wait_until(lambda: objections(server, operator.ip), "the login")
            assert objections(server, operator.ip, guesser.ip) == {
                operator.ip: f"{operator.ip} is logged in over SSH"
            }
        finally:
            (server.folder / "done").touch()
        assert login.result()
    wait_until(lambda: not objections(server, operator.ip), "the logout")


def test_only_sshds_titles_after_a_login_count_as_sessions():
    after = [b"sshd: ann@pts/0\0\0", b"sshd-session: ann@notty  ", b"sshd: root"]
    before = [b"sshd: ann [priv]", b"sshd: [accepted]", b"sshd: ann [net]\0", b"sshd: /usr/sbin/sshd -D"]
    assert [title for title in after + before if logins.SESSION_TITLE.fullmatch(title)] == after


def test_without_root_sessions_are_told_from_loginds_records(tmp_path, monkeypatch):
    monkeypatch.setattr(logins, "LOGIND_SESSIONS", tmp_path)
    (tmp_path / "4").write_text("UID=1000\nSTATE=active\nREMOTE=1\nREMOTE_HOST=2001:db8::7\nSERVICE=sshd\n")
    (tmp_path / "5").write_text("UID=1000\nSTATE=closing\nREMOTE=1\nREMOTE_HOST=203.0.113.8\n")
    assert logins.ssh_peers() & {"2001:db8::7", "203.0.113.8"} == {"2001:db8::7"}


@pytest.mark.parametrize("typed", ["10.0.0.256", "010.0.0.1", "obs: ", "gateway", ""])
def test_mistyped_name_is_no_node(typed):
    with pytest.raises(SentinelError, match="not a node"):
        node_name(typed)
