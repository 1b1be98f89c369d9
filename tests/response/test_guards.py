import os
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import pytest

from lab import clients, servers
from lab.hosts import wait_until
from sentinel import Host, SentinelError
from sentinel.response import logins, surroundings
from sentinel.response.guards import Attack, Guards
from sentinel.store.nodes import node_name
from sentinel.store.store import Store


def objections(host, *names, attack=None):
    with host.inside(), Store() as store:
        return Guards(Host().settings, store).objections(dict.fromkeys(names, attack))


def test_this_host_its_gateways_and_its_resolvers_are_never_blocked(lab, tmp_path, monkeypatch):
    server, router = lab.host("server"), lab.host("router")
    first, second, third, resolver, stranger = lab.assign(router, 5)
    monkeypatch.setattr(surroundings, "PIECE", 100)
    other6 = lab.assign(router, 1, version=6)[0]
    server.configure(
        f"route add {stranger} table 8 via inet6 {other6}",
        f"route add {stranger} via {first}",
        f"route add {resolver} table 7 nexthop via {second} nexthop via {third}",
        f"route add {lab.assign(router, 1, version=6)[0]} via {router.ip6}",
    )
    (tmp_path / "resolv.conf").write_text(f"# nameserver {stranger}\nnameserver {resolver} # ours\n")
    monkeypatch.setattr(surroundings, "RESOLVER_FILES", [tmp_path / "resolv.conf"])
    roles = {
        **dict.fromkeys([server.ip, server.ip6], "this host"),
        **dict.fromkeys([first, second, third, router.ip6, other6], "a gateway"),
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
        before = time.time()
        login = pool.submit(clients.log_in, operator, server.ip, 2222, command=wait)
        try:
            wait_until(lambda: objections(server, operator.ip), "the login")
            assert objections(server, operator.ip, guesser.ip) == {
                operator.ip: f"{operator.ip} is logged in over SSH"
            }
            assert not objections(server, operator.ip, attack=Attack(operator.ip, before))
            assert objections(server, operator.ip, attack=Attack(operator.ip, time.time() + 0.02))
        finally:
            (server.folder / "done").touch()
        assert login.result()
    wait_until(lambda: not objections(server, operator.ip), "the logout")


def test_only_sshds_titles_after_a_login_count_as_sessions():
    after = [b"sshd: ann@pts/0\0\0", b"sshd-session: ann@notty  ", b"sshd: root"]
    before = [b"sshd: ann [priv]", b"sshd: [accepted]", b"sshd: ann [net]\0", b"sshd: /usr/sbin/sshd -D"]
    assert [title for title in after + before if logins.SESSION_TITLE.fullmatch(title)] == after


@pytest.fixture
def records(tmp_path, monkeypatch):
    """A machine whose processes and login records are files in one folder."""
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    for name in "PROC", "LOGIND_SESSIONS", "UTMP":
        monkeypatch.setattr(logins, name, tmp_path / name)
    logins.LOGIND_SESSIONS.mkdir()


def test_without_root_each_peers_oldest_session_is_told_from_loginds_records(records):
    sessions = [("active", "2001:db8::7", 9), ("online", "2001:db8::7", 7), ("closing", "203.0.113.8", 5)]
    for state, host, second in sessions:
        record = f"UID=1000\nSTATE={state}\nREMOTE=1\nREMOTE_HOST={host}\nREALTIME={second}500000\n"
        (logins.LOGIND_SESSIONS / str(second)).write_text(record)
    assert logins.ssh_peers() == {ip_network("2001:db8::7"): 7.5}


@pytest.mark.skipif(not shutil.which("utmpdump"), reason="needs utmpdump")
def test_utmp_gives_the_second_of_each_login_that_has_not_ended(records):
    entries = [(7, os.getpid(), "203.0.113.7"), (8, os.getpid(), "203.0.113.8"), (7, 2**30, "203.0.113.9")]
    dump = "".join(
        f"[{kind}] [{pid:05}] [ts/0] [ann     ] [pts/0       ] [{host:20}] [{host:15}] "
        "[2001-09-09T01:46:40,250000+00:00]\n"
        for kind, pid, host in entries
    )
    with logins.UTMP.open("wb") as file:
        subprocess.run(["utmpdump", "--reverse"], input=dump.encode(), stdout=file, check=True)
    assert logins.ssh_peers() == {ip_network("203.0.113.7"): 1e9 + 0.25}


def test_session_that_started_sentinel_is_older_than_any_attack_that_it_sees(records, monkeypatch):
    now = time.time()
    monkeypatch.setenv("SSH_CONNECTION", "203.0.113.7 50000 192.0.2.1 22")
    assert logins.ssh_peers()[ip_network("203.0.113.7")] < now


@pytest.mark.skipif(not hasattr(time, "CLOCK_BOOTTIME"), reason="needs Linux")
def test_roots_connection_that_waited_is_dated_by_its_login(records):
    processes = {
        1: (0, 0, "sshd: /usr/sbin/sshd -D"),
        2: (1, 10, "sshd: ann [priv]"),
        3: (2, 50, "sshd: ann@pts/0"),
        4: (1, 10, "sshd: root@pts/1"),
        5: (4, 50, "-bash"),
    }
    for pid, (parent, second, title) in processes.items():
        folder = logins.PROC / str(pid)
        folder.mkdir(parents=True)
        ticks = second * os.sysconf("SC_CLK_TCK")
        (folder / "stat").write_text(f"{pid} ({title[:4]}) S {parent} {'0 ' * 17}{ticks} 0")
        (folder / "cmdline").write_text(title)
    ann, root = dict(logins._session_processes()).values()
    assert root == pytest.approx(ann, rel=0, abs=1)


@pytest.mark.parametrize("typed", ["10.0.0.256", "010.0.0.1", "obs: ", "gateway", ""])
def test_mistyped_name_is_no_node(typed):
    with pytest.raises(SentinelError, match="not a node"):
        node_name(typed)
