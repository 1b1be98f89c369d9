"""What the tests of captures and connections share."""

import random
import struct
from collections import Counter
from pathlib import Path

import pandas as pd

from sentinel import Host
from sentinel.capture.sources import read_capture, read_captures
from sentinel.engine.featurizing import featurize
from sentinel.testing import Capture
from sentinel.testing.rows import as_if_live

A, B, A6, B6 = "192.0.2.1", "198.51.100.2", "2001:db8:1::1", "2001:db8:2::2"
START = 1_700_000_000


def pcap(frames, link=1, order="<", nano=False, snaplen=None):
    """The bytes of a pcap. A frame is bytes, a scapy packet, or (seconds, either)."""
    out = struct.pack(f"{order}IHHiIII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, 0, 0, 65535, link)
    for i, frame in enumerate(frames):
        at, data = frame if isinstance(frame, tuple) else (i / 1000, frame)
        seconds, ticks = divmod(round(at * 1e6) + START * 10**6, 10**6)
        whole = bytes(data)
        kept = whole[:snaplen]
        out += struct.pack(f"{order}4I", seconds, ticks * (1000 if nano else 1), len(kept), len(whole)) + kept
    return out


def saved(source, name="in.pcap"):
    if isinstance(source, Capture):
        return source.write(name)
    if isinstance(source, bytes):
        Path(name).write_bytes(source)
        return Path(name)
    return source


def frames_of(capture):
    """A built capture as (seconds, bytes) pairs, to be reordered, thinned or wrapped."""
    return [
        (ts / 1e9 - START, frames.data[offset : offset + size].tobytes())
        for frames in read_capture(saved(capture, "built.pcap"))
        for ts, offset, size, _, _ in frames.index.tolist()
    ]


def snapshots(source, host=None, batch=None, counts=None):
    path = saved(source)
    frames = as_if_live(path, batch) if batch else read_capture(path)
    batches = featurize(frames, host or Host(), Counter() if counts is None else counts, tshark=True)
    return pd.concat([batch.rows for batch in batches], ignore_index=True)


def ends(source, *columns, **options):
    """The named columns of each connection's last row, in start order."""
    rows = snapshots(source, **options).query("event == 'end'").sort_values("connection")
    return list(rows[list(columns)].itertuples(index=False, name=None))


def medley(seed, count=150, seconds=20):
    """Connections of every ending, on few enough hosts and ports that the windows overlap."""
    rng, capture = random.Random(seed), Capture()
    for _ in range(count):
        six = rng.random() < 0.2
        client, server = (f"{'2001:db8::' if six else '10.0.0.'}{rng.randint(*r)}" for r in ((1, 5), (6, 8)))
        at, kind = rng.uniform(0, seconds), rng.randrange(8)
        if kind == 0:
            capture.udp(client, server, rng.choice((53, 9999)), at=at).send(30).reply(rng.randrange(200))
        elif kind == 1:
            capture.ping(client, server, at=at).send().reply()
        else:
            sport = rng.choice((None, 40000 + rng.randrange(3))) if kind == 2 else None
            tcp = capture.tcp(client, server, rng.choice((21, 22, 80, 81)), at=at, sport=sport)
            if kind < 4:
                tcp.syn() if kind == 2 else tcp.refused()
                continue
            tcp.handshake().reply(b"220 hello\r\n").send(b"PASS x\r\n").wait(rng.choice((0, 0, 7)))
            tcp.reply(b"530 no\r\n")
            [tcp.close, tcp.reset, lambda: None, lambda t=tcp: t.segment("FA")][kind - 4]()
    return capture


def snapshot_batches(paths, host):
    """The start, update and end rows of the captures' connections."""
    return [batch.rows for batch in featurize(read_captures(paths), host, Counter(), tshark=True)]
