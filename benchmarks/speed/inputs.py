"""Made-up captures of any size. They show speed and memory, and nothing about detection."""

import gzip
import random
import shutil
import struct
from pathlib import Path

import numpy as np

from sentinel.capture.sources import read_capture
from sentinel.capture.writer import write_pcapng
from sentinel.testing import Capture
from sentinel.testing.captures import PCAP_HEADER

TILE, TILE_SECONDS = 10_000, 40
NETWORKS = {"ipv4": ("127.2.{}.{}", "127.1.0.{}"), "ipv6": ("2001:db8:{}::{}", "2001:db8:ffff::{}")}


def office(path, connections, family="ipv4", tunnel=False):
    """Web, mail and DNS of 500 clients. A stretch of 10,000 connections is repeated at later times."""
    rng, capture, (clients, servers) = random.Random(0), Capture(), NETWORKS[family]
    for i in range(min(connections, TILE)):
        ends = (
            clients.format(rng.randrange(2), rng.randint(1, 250)),
            servers.format(min(250, int(rng.paretovariate(0.7)))),
        )
        at, kind = i * TILE_SECONDS / TILE, rng.random()
        if kind < 0.25:
            capture.udp(*ends, 53, at=at).send(rng.randint(30, 60)).reply(rng.randint(60, 300))
            continue
        tcp = capture.tcp(*ends, rng.choice((443, 443, 443, 80, 25)), at=at, rtt=rng.uniform(0.001, 0.05))
        if kind < 0.28:
            tcp.refused()
            continue
        tcp.handshake().send(b"GET / HTTP/1.1\r\n" + rng.randbytes(rng.randint(50, 700)))
        tcp.reply(b"HTTP/1.1 200 OK\r\n" + rng.randbytes(min(int(rng.lognormvariate(8, 1.4)), 10**6))).close()
    frames = [
        (ts // 1000, _in_vxlan(data) if tunnel else data)
        for batch in read_capture(capture.write(path))
        for ts, offset, size, _, _ in batch.index.tolist()
        for data in [batch.data[offset : offset + size].tobytes()]
    ]
    with path.open("wb") as file:
        file.write(PCAP_HEADER)
        for tile in range(max(1, connections // TILE)):
            for micros, data in frames:
                when = divmod(micros + tile * 70 * 10**6, 10**6)
                file.write(struct.pack("<IIII", *when, len(data), len(data)) + data)
    return path


def _in_vxlan(frame):
    ip = struct.pack("!BxHxxxxBBxxII", 0x45, 36 + len(frame), 64, 17, 0x7F030001, 0x7F030002)
    return (
        frame[:12]
        + b"\x08\x00"
        + ip
        + struct.pack("!HHHxxII", 50000, 4789, 16 + len(frame), 8 << 24, 256)
        + frame
    )


_RECORD = np.dtype(
    [
        *((name, "<u4") for name in ("seconds", "micros", "size", "wire_size")),
        ("macs", "V12"),
        *((name, ">u2") for name in ("type", "version", "length", "id", "fragment", "protocol", "checksum")),
        *(("src", ">u4"), ("dst", ">u4"), ("sport", ">u2"), ("dport", ">u2"), ("seq", ">u4"), ("ack", ">u4")),
        *(("flags", ">u2"), ("window", ">u2"), ("rest", "V8")),
    ]
)


def hostile(path, shape, packets, rate=50_000):
    """A SYN for each packet: from "forged sources", in "one sweep", or as "fragments" that never complete."""
    with path.open("wb") as file:
        file.write(PCAP_HEADER)
        for first in range(0, packets, 1 << 20):
            number = np.arange(first, min(packets, first + (1 << 20)))
            out = np.zeros(len(number), _RECORD)
            out["seconds"], out["micros"] = 1_700_000_000 + number // rate, number % rate * 10**6 // rate
            out["size"] = out["wire_size"] = _RECORD.itemsize - 16
            out["type"], out["version"], out["length"], out["protocol"] = 0x0800, 0x4500, 44, 64 << 8 | 6
            out["flags"], out["window"], out["seq"] = 0x6002, 1024, number * 2654435761
            scattered = 0x7F000000 | number * 40503 & 0xFFFFFF
            out["src"], out["dst"] = (
                (0x7F020001, scattered) if shape == "one sweep" else (scattered, 0x7F010007)
            )
            out["sport"], out["dport"] = 1024 + number % 60000, 80
            if shape == "fragments":
                out["id"], out["fragment"] = number, 0x2000
            file.write(out.tobytes())
    return path


def as_pcapng(path):
    write_pcapng(Path("input.pcapng"), read_capture(path))
    return Path("input.pcapng")


def gzipped(path):
    with path.open("rb") as source, gzip.open("input.pcap.gz", "wb", compresslevel=1) as target:
        shutil.copyfileobj(source, target)
    return Path("input.pcap.gz")
