"""Connection rows as extractors and detectors get them, made by the real chain."""

import os
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import pandas as pd

from sentinel.capture.frames import Frames
from sentinel.capture.sources import read_capture
from sentinel.core.errors import PluginError
from sentinel.engine.featurizing import featurize
from sentinel.host.contracts import Component
from sentinel.host.hooks import KINDS
from sentinel.host.hookspecs import hookimpl
from sentinel.host.host import Host
from sentinel.testing.captures import Capture

CLIENT, SERVER = "203.0.113.9", "192.0.2.1"
_QUERY = b"\0\1\1\0\0\1\0\0\0\0\0\0\3www\7example\3org\0\0\1\0\1"


def connections(capture: Capture | Path, host: Host | None = None, batch: int | None = None) -> pd.DataFrame:
    """The start, update and end rows of a capture, with every extractor's columns.

    With `batch`, the packets come that many at a time, as they do from an interface.
    """
    return pd.concat(batches(capture, host or Host(config=Path(os.devnull)), batch), ignore_index=True)


def batches(capture: Capture | Path, host: Host, size: int | None) -> list[pd.DataFrame]:
    with TemporaryDirectory() as folder:
        path = capture.write(Path(folder, "test.pcap")) if isinstance(capture, Capture) else capture
        source = as_if_live(path, size) if size else read_capture(path)
        return [batch.rows for batch in featurize(source, host, Counter())]


def as_if_live(path: Path, size: int) -> Iterator[Frames]:
    """The file's frames `size` at a time, each batch with a tick."""
    for frames in read_capture(path):
        for at in range(0, len(frames.index), size):
            index = frames.index[at : at + size]
            yield Frames(frames.data, index, int(index["ts"][-1]))


def host_with(component: type[Component], **settings: Any) -> Host:
    """A host that has this component, installed or not, and that reads no settings file."""
    hook = next((hook for hook, kind in KINDS.items() if issubclass(component, kind)), None)
    if hook is None:
        kinds = ", ".join(kind.__name__ for kind in KINDS.values())
        raise PluginError(f"{component.__name__} is none of: {kinds}.")
    config, plugins = Path(os.devnull), {}
    if component not in Host(config=config).classes(Component).values():
        plugins["under test"] = SimpleNamespace(**{hook: hookimpl(lambda: [component])})
        if error := Host(config=config, plugins=plugins).plugins[-1].error:
            raise PluginError(f"{component.__name__} would not load: {error}.")
    return Host({component.name: settings}, config=config, plugins=plugins)


def sample_capture() -> Capture:
    """A minute of IPv4 and IPv6: web, DNS, logins, pings, a long session and a small scan."""
    capture, chance = Capture(), random.Random(0)
    for client, server in (CLIENT, SERVER), ("2001:db8:1::9", "2001:db8:2::1"):
        for at in range(0, 60, 15):
            capture.udp(client, server, 53, at=at).send(_QUERY).reply(chance.randrange(40, 200))
            page = capture.tcp(client, server, 80, at=at + 1).handshake()
            page.send(b"GET / HTTP/1.1\r\nHost: example.org\r\n\r\n").reply(chance.randrange(3000)).close()
            login = capture.tcp(client, server, 21, at=at + 2).handshake().reply(b"220 Ready\r\n")
            login.send(b"PASS wrong\r\n").reply(b"530 Login incorrect\r\n").reset()
        capture.ping(client, server, at=3).send().reply()
        capture.udp(client, server, 9999, at=4).send(10).unreachable()
        session = capture.tcp(client, server, 22, at=5).handshake().reply(b"SSH-2.0-sample\r\n")
        for _ in range(4):
            session.wait(6).send(100).reply(200)
    for port in range(20, 40):
        probe = capture.tcp("198.51.100.7", SERVER, port, at=port / 2)
        probe.refused() if port % 4 else probe.syn()
    return capture
