import socket
import time

import pytest

from lab import clients, servers
from sentinel.testing import Capture

A, B = "192.0.2.1", "198.51.100.1"


def held(rows_of, step):
    capture = Capture()
    for number in range(20):
        tcp = capture.tcp(A, B, 80, at=number / 10).handshake().send(200)
        for _ in range(4):
            step(tcp.wait(8))
        tcp.close()
    return rows_of(capture)["held_open"].max()


def test_requests_that_drag_on_are_counted_together(rows_of):
    assert held(rows_of, lambda tcp: tcp.send(12)) == 20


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
        capture.tcp(A, B, 80, at=30 * number).handshake().send(200).wait(4).send(9).wait(9).send(9).reply(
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
