import socket
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lab import clients, servers
from sentinel.testing import Capture

A, B = "192.0.2.1", "198.51.100.1"


HEAD = b"POST / HTTP/1.1\r\nHost: a\r\n"
TLS = b"\x16\x03\x01"


def both(rows_of, step, start=(HEAD,)):
    """The most that are held open, for certain and perhaps. In `start` the two sides take turns."""
    capture = Capture()
    for number in range(20):
        tcp = capture.tcp(A, B, 80, at=number / 10).handshake()
        for turn, data in enumerate(start):
            tcp.send(data, by="server" if turn % 2 else "client")
        for _ in range(4):
            step(tcp.wait(8))
        tcp.close()
    return rows_of(capture)[["held_open", "held_unclear"]].max().tolist()


def held(rows_of, step):
    return max(both(rows_of, step))


TRICKLES = {
    "headers": ([HEAD], [20, 0]),
    "body": ([HEAD + b"content-LENGTH: 900\r\n\r\n"], [20, 0]),
    "second request": ([HEAD + b"Content-Length: 2\r\n\r\nab", b"HTTP/1.1 200", b"\r\n" + HEAD], [20, 0]),
    "chunked upload": ([HEAD + b"Transfer-Encoding: chunked\r\n\r\n"], [0, 20]),
    "camera commands": ([HEAD + b"Content-Length: 32767\r\n\r\n"], [0, 20]),
    "headers too long to follow": ([HEAD + b"x" * 5000], [0, 20]),
    "inside TLS": ([TLS, TLS, 90], [0, 20]),
    "log lines": ([b"<13>up"], [0, 20]),
    "websocket": ([HEAD + b"Upgrade: websocket\r\n\r\n", b"HTTP/1.1 101", b"\x81\x01a"], [0, 0]),
    "websocket in TLS": ([TLS, TLS, 90, 50, 300, 200, 45], [0, 0]),
    "MQTT": ([b"\x10\x0c\0\4MQTT", b"\x20\2\0\0", b"\x30\1a"], [0, 0]),
}


@pytest.mark.parametrize("name", TRICKLES)
def test_only_an_unfinished_http_request_is_held_open_for_certain(rows_of, name):
    start, expected = TRICKLES[name]
    assert both(rows_of, lambda tcp: tcp.send(12), start) == expected


def test_a_download_that_is_paused_may_be_honest(rows_of):
    assert both(rows_of, lambda tcp: tcp.segment("A", window=0), [HEAD + b"\r\n", 60_000]) == [0, 20]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.binary(max_size=30), min_size=1, max_size=4), st.integers(1, 40))
def test_whole_requests_leave_nothing_unfinished_however_they_are_cut(rows_of, bodies, size):
    stream = b"".join(HEAD + b"Content-Length: %d\r\n\r\n%b" % (len(body), body) for body in bodies)
    capture = Capture()
    tcp = capture.tcp(A, B, 80).handshake()
    for at in range(0, len(stream), size):
        tcp.send(stream[at : at + size])
    tcp.wait(7).send(b"\r\n").wait(7).send(b"\r\n").wait(7).close()
    assert rows_of(capture)[["held_open", "held_unclear"]].max().tolist() == [0, 0]


@pytest.mark.parametrize(
    "step",
    [
        pytest.param(lambda tcp: tcp.segment("A"), id="long poll"),
        pytest.param(lambda tcp: tcp.send(12).reply(12), id="heartbeat"),
        pytest.param(lambda tcp: tcp.send(5000), id="upload"),
        pytest.param(
            lambda tcp: tcp.segment("PA", 12, seq=0 if tcp.time > 12 else 10**8), id="forged segments"
        ),
    ],
)
def test_other_long_connections_are_not_held_open(rows_of, step):
    assert held(rows_of, step) == 0


def test_connections_that_take_turns_are_not_held_together(rows_of):
    capture = Capture()
    for number in range(5):
        capture.tcp(A, B, 80, at=30 * number).handshake().send(HEAD).wait(4).send(9).wait(9).send(9).reply(
            99
        ).close()
    assert rows_of(capture)["held_open"].tolist() == [1] * 5


def test_a_client_that_does_not_read_holds_its_connections_open(lab, rows_of, tmp_path):
    server, attacker = lab.host("server"), lab.host("attacker")
    servers.web(server)
    with server.recording(tmp_path / "read.pcap"), attacker.inside():
        readers = [socket.socket() for _ in range(5)]
        for reader in readers:
            reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            reader.connect((server.ip, 80))
            reader.send(b"GET /large HTTP/1.0\r\n\r\n")
        time.sleep(7)
        assert clients.fetch(attacker, server.ip, limit=10)
    for reader in readers:
        reader.close()
    assert rows_of(tmp_path / "read.pcap")["held_open"].max() == 5


def test_sessions_are_alike_only_at_a_similar_size(rows_of):
    capture = Capture()
    for at, size in enumerate([600, 610, 9000, 605]):
        capture.tcp(A, B, 22, at=at).handshake().reply(size).close()
    assert rows_of(capture)["like_sessions"].tolist() == [1, 2, 1, 3]


def test_only_a_client_that_knows_the_servers_numbers_can_close_its_window(rows_of):
    assert held(rows_of, lambda tcp: tcp.segment("A", window=0)) == 20
    assert held(rows_of, lambda tcp: tcp.segment("A", window=0, seq=-(10**8), ack=-(10**8))) == 0
