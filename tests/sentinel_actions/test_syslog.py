import json
import socket

import pytest

from sentinel import SentinelError
from sentinel.response.dispatch import Notifications
from sentinel.testing import incident
from sentinel_actions.syslog import Syslog


@pytest.mark.parametrize("transport", ["udp", "tcp", "local", "local stream"])
def test_event_reaches_a_collector_as_one_line_of_json(tmp_path, transport):
    local, stream = "local" in transport, transport in ("tcp", "local stream")
    family = socket.AF_UNIX if local else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM if stream else socket.SOCK_DGRAM) as server:
        server.settimeout(30)
        server.bind("log" if local else ("127.0.0.1", 0))
        remote = f"{transport}://127.0.0.1:{server.getsockname()[1]}"
        action = Syslog(str(tmp_path / "log") if local else remote, "LOCAL3")
        if stream:
            server.listen()
        action.open()
        action.on_incident(incident(label="scan\n<0>forged"))
        action.close()
        with server.accept()[0] if stream else server as link:
            (line,) = link.recv(65536).decode().splitlines()
    assert line.startswith("<154>")
    assert json.loads(line[line.index("{") :])["sentinel"]["class"] == "scan\n<0>forged"


@pytest.mark.parametrize(("scheme", "kind"), [("udp", socket.SOCK_DGRAM), ("tcp", socket.SOCK_STREAM)])
def test_each_address_of_the_collector_is_tried(monkeypatch, scheme, kind):
    with socket.socket(type=kind) as server, socket.socket(type=kind) as deaf:
        for link in server, deaf:
            link.bind(("127.0.0.1", 0))
        found = [(socket.AF_INET, kind, 0, "", link.getsockname()) for link in (deaf, server)]
        deaf.close()
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
        server.settimeout(30)
        if scheme == "tcp":
            server.listen()
        action = Syslog(f"{scheme}://localhost")
        action.open()
        action.on_incident(incident())
        action.close()
        with server.accept()[0] if scheme == "tcp" else server as link:
            assert b'"event_type":"alert"' in link.recv(65536)


@pytest.mark.parametrize("events", [1, 2, 5])
def test_each_udp_event_is_received_or_counted_when_the_collector_stops(events):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.settimeout(30)
        server.bind(("127.0.0.1", 0))
        action = Syslog(f"udp://127.0.0.1:{server.getsockname()[1]}")
        with Notifications([action], lossless=True) as running:
            running.incident(incident())
            assert server.recv(65536)
            server.close()
            for _ in range(events):
                running.incident(incident())
    assert running.missed == {"syslog": events}


@pytest.mark.parametrize("settings", [("127.0.0.1:514",), ("udp://127.0.0.1:port",), ("/tmp/log", "deamon")])
def test_bad_setting_is_refused_at_the_start(settings):
    with pytest.raises(SentinelError, match=r'Bad setting "syslog\.'):
        Syslog(*settings).open()
