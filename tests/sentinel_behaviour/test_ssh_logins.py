import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lab import servers
from lab.ssh_clients import CLIENTS, attempt
from scripts.starter.scenes import key_exchange
from sentinel import Verdict, analyze
from sentinel.testing import Capture

A, B = "192.0.2.1", "198.51.100.1"
COUNTS = ["login_failures", "login_retries", "login_unclear"]
PROMPTS = "KbdInteractiveAuthentication yes"
GCM = "Ciphers aes256-gcm@openssh.com,aes256-ctr\nMACs hmac-sha2-256-etm@openssh.com,hmac-sha1"


def at_once(lab, play):
    """Each client on a host of its own. Gives the clients' names by address."""
    hosts = {client: lab.host(client) for client in CLIENTS}
    with ThreadPoolExecutor() as pool:
        list(pool.map(play, hosts.values(), hosts))
    return {host.ip: client for client, host in hosts.items()}


def test_no_client_that_has_the_right_secret_is_ever_counted_as_refused(lab, rows_of, tmp_path):
    server = lab.host("server")
    servers.ssh(server, 2201, banner=60)
    servers.ssh(server, 2202, banner=2500, settings=PROMPTS)
    servers.ssh(server, 2203, settings=f"{PROMPTS}\n{GCM}")
    keys = [servers.user_key(server, name) for name in ("a", "b", "c", "d", "user-key")]

    def play(host, client):
        for port, pause in (2201, 0), (2201, 0.2), (2202, 0), (2203, 0.2):
            assert attempt(host, client, server.ip, port, [servers.PASSWORD], pause=pause)
        for port in 2201, 2203:
            assert attempt(host, client, server.ip, port, keys, method="publickey")
        for port in (2202, 2203) if client != "dropbear" else ():
            assert attempt(host, client, server.ip, port, [servers.PASSWORD], method="keyboard-interactive")
        assert not attempt(host, client, server.ip, 2203, keys[:4] * 2, method="publickey")

    with server.recording(tmp_path / "ssh.pcap"):
        names = at_once(lab, play)
        lab.host("monitor").run("ssh-keyscan", "-p", 2201, server.ip)
    rows = rows_of(tmp_path / "ssh.pcap", event=None).query("protocol == 6")
    assert set(rows["src_ip"]) > set(names)
    # With its keys refused, Dropbear goes on to send empty passwords.
    last = rows["connection"] == rows.groupby("src_ip")["connection"].transform("max")
    assert rows[~(last & (rows["src_ip"].map(names) == "dropbear"))][COUNTS].max().tolist() == [0, 0, 0]


@pytest.mark.parametrize("options", [{}, {"banner": 60, "settings": GCM}], ids=["plain", "banner"])
def test_every_clients_wrong_passwords_are_counted(lab, rows_of, tmp_path, options):
    server = lab.host("server")
    servers.ssh(server, tries=3, delay=True, **options)

    def play(host, client):
        assert not attempt(host, client, server.ip, 22, ["letmein", "sunshine1"])

    with server.recording(tmp_path / "ssh.pcap"):
        names = at_once(lab, play)
    rows = rows_of(tmp_path / "ssh.pcap").query("protocol == 6")
    counted = dict(zip(rows["src_ip"].map(names), rows["login_failures"], strict=True))
    # paramiko's first refusal shares a segment with the banner, and might have been a success.
    # Dropbear has only one password. Two pauses do not prove that OpenSSH's tries were no keys.
    assert rows.loc[rows["src_ip"].map(names) == "openssh", "login_unclear"].item() == 1
    assert counted == dict.fromkeys(CLIENTS, 2) | {
        "paramiko": 2 - ("banner" in options),
        "dropbear": 1,
        "openssh": 0,
    }


def test_being_turned_away_by_the_servers_own_penalties_is_no_refused_password(lab, rows_of, tmp_path):
    if not (program := os.environ.get("LAB_NEW_SSHD")):
        pytest.skip("set LAB_NEW_SSHD to the sshd of OpenSSH 9.8 or later")
    server, client = lab.host("server"), lab.host("client")
    servers.ssh(server, banner=60, penalties=True, program=program)
    with server.recording(tmp_path / "ssh.pcap"):
        for name in "openssh", "paramiko", "libssh", "go", "dropbear":
            assert attempt(client, name, server.ip, 22, [servers.PASSWORD])
        for _ in range(4):
            attempt(client, "libssh", server.ip, 22, ["mistyped"])
        assert not any(attempt(client, "openssh", server.ip, 22, [servers.PASSWORD]) for _ in range(12))
    failures = rows_of(tmp_path / "ssh.pcap").query("protocol == 6")["login_failures"].tolist()
    assert failures[:5] == [0, 0, 0, 0, 0]
    assert max(failures[5:9]) in (3, 4)  # the server may have had enough after three
    assert not any(failures[9:])
    assert not analyze(tmp_path / "ssh.pcap").incidents


def session(
    capture, exchanges, at=0, client=b"libssh_0.10", cipher=b"chacha20-poly1305@openssh.com", cut=9999
):
    """Requests and answers by their lengths, after the service's."""
    tcp = capture.tcp(A, B, 22, at=at).handshake()
    for by, name in ("client", client), ("server", b"OpenSSH_9.2"):
        hello = b"SSH-2.0-%b\r\n" % name + key_exchange(b"unknown," + cipher, b"hmac-sha2-256")
        for start in 0, *range(20, len(hello), cut):
            tcp.send(hello[start : start + cut if start else 20], by=by)
    for request, answer, *wait in exchanges:
        tcp.send(request).wait(sum(wait)).reply(answer)
    return tcp.close()


OPENING = (44, 44), (68, 52)


@pytest.mark.parametrize(
    ("client", "exchanges", "counts"),
    [
        (b"libssh", [*OPENING], [0, 0, 0]),
        (b"libssh", [*OPENING, (84, 52)], [1, 0, 0]),
        (b"libssh", [*OPENING, (148, 52), (500, 52)], [0, 0, 0]),
        (b"OpenSSH_9", [*OPENING, (148, 52)], [0, 0, 1]),
        (b"OpenSSH_9", [*OPENING, (148, 52, 2)], [0, 0, 1]),
        (b"OpenSSH_9", [*OPENING, *[(148, 52, 1.1)] * 4], [0, 0, 1]),
        (b"OpenSSH_9", [*OPENING, (148, 52, 1.1), (148, 52, 1.9), (148, 52, 2.7)], [3, 0, 0]),
        (b"OpenSSH_9", [*OPENING, (148, 52, 1.1), (148, 52, 1.9), (148, 52, 2.7), (228, 28)], [0, 0, 0]),
        (b"OpenSSH_9", [(44, 44), (60, 52), (148, 52)], [1, 0, 0]),
        (b"OpenSSH_9", [(44, 44), (68, 140), (92, 60)], [0, 0, 1]),
        (b"libssh", [*OPENING, (84, 52, 2), (84, 52, 2), (84, 28)], [0, 2, 0]),
    ],
)
def test_a_refusal_counts_only_where_it_can_be_nothing_else(rows_of, client, exchanges, counts):
    capture = Capture()
    session(capture, exchanges, client=client)
    assert rows_of(capture)[COUNTS].to_numpy().tolist() == [counts]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 200), st.integers(0, 60), st.lists(st.tuples(st.integers(3, 20), st.integers(3, 20))))
def test_no_session_that_follows_a_success_within_a_banner_is_a_failure(rows_of, cut, banner, later):
    capture = Capture()
    after = [(80, 64), *((16 * request, 16 * answer) for request, answer in later), (48, 48)]
    exchanges = (64, 64), (96, 64 + 16 * banner + 48), *after
    session(capture, exchanges, client=b"paramiko_3", cipher=b"aes128-ctr", cut=cut)
    session(capture, [(64, 64), (96, 80)], at=30, client=b"paramiko_3", cipher=b"aes128-ctr", cut=cut)
    assert rows_of(capture)["login_failures"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("sessions", "tries", "last", "found"),
    [
        (6, 1, 84, True),
        (1, 21, 84, True),
        (4, 4, 84, False),
        (2, 3, 84, False),
        (5, 1, 84, False),
        (6, 1, 228, False),
    ],
)
def test_a_password_that_works_after_guessing_is_a_break_in_and_a_few_slips_are_not(
    sessions, tries, last, found
):
    capture = Capture()
    for number in range(sessions):
        session(capture, [*OPENING, *[(84, 52)] * tries], at=5 + 3 * number)
    session(capture, [*OPENING, (last, 28), (52, 44)], at=40)
    incidents = analyze(capture.write("ssh.pcap")).incidents
    assert ("break-in" in [item.label for item in incidents]) == found
    if found:
        first = incidents[0]
        assert (first.label, first.verdict, first.node) == ("break-in", Verdict.MALICIOUS, A)
        assert (first.verified, first.blockable) == (True, True)
        assert first.first_seen - first.failures_since == pytest.approx(35)


def test_a_login_is_no_break_in_for_guessing_that_comes_after_it():
    capture = Capture()
    session(capture, [*OPENING, (84, 28), (52, 44, 3), (52, 44, 60)])
    for number in range(20):
        session(capture, [*OPENING, (84, 52)], at=0.5 + number / 10)
    assert [item.label for item in analyze(capture.write("ssh.pcap")).incidents] == ["guess"]


@pytest.mark.parametrize(("honest", "labels"), [(True, set()), (False, {"break-in", "guess"})])
def test_sessions_that_run_beside_a_login_count_only_if_they_never_get_in(honest, labels):
    capture = Capture()
    session(capture, [*OPENING, (84, 52), (84, 28)], at=0.5)
    for number in range(9):
        session(capture, [*OPENING, (84, 52), (84, 28 if honest else 52, 1.5)], at=number / 20)
    assert {item.label for item in analyze(capture.write("ssh.pcap")).incidents} == labels
