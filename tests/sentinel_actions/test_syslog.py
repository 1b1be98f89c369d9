import json
import socket

import pytest

from sentinel import SentinelError
from sentinel.testing import incident
from sentinel_actions.syslog import Syslog


@pytest.mark.parametrize("transport", ["udp", "tcp", "local"])
def test_event_reaches_a_collector_as_one_line_of_json(tmp_path, transport):
    family = socket.AF_UNIX if transport == "local" else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM if transport == "tcp" else socket.SOCK_DGRAM) as server:
        server.settimeout(30)
        server.bind("log" if transport == "local" else ("127.0.0.1", 0))
        remote = f"{transport}://127.0.0.1:{server.getsockname()[1]}"
        action = Syslog(str(tmp_path / "log") if transport == "local" else remote, "LOCAL3")
        if transport == "tcp":
            server.listen()
        action.open()
        action.on_incident(incident(label="scan\n<0>forged"))
        with server.accept()[0] if transport == "tcp" else server as link:
            (line,) = link.recv(65536).decode().splitlines()
    assert line.startswith("<154>")
    assert json.loads(line[line.index("{") :])["sentinel"]["class"] == "scan\n<0>forged"


@pytest.mark.parametrize("settings", [("127.0.0.1:514",), ("udp://127.0.0.1:port",), ("/tmp/log", "deamon")])
def test_bad_setting_is_refused_at_the_start(settings):
    with pytest.raises(SentinelError, match=r'Bad setting "syslog\.'):
        Syslog(*settings).open()
