"""What the tests of every flow format share."""

import os
import shutil
import subprocess
from ipaddress import ip_address
from pathlib import Path

import pytest

from sentinel import FLOW_COLUMNS, InputFile, Reading
from sentinel.testing import Capture

START = 1_700_000_000
A, B, A6, B6 = "192.0.2.1", "198.51.100.2", "2001:db8:1111:2222:3333:4444:5555:1", "2001:db8::2"
FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16


def saved(content, name="log"):
    path = Path(name)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def records(tables, keep=()):
    rows = [row for table in tables for row in table.to_pylist()]
    for row in rows:
        assert set(row) <= {*FLOW_COLUMNS, *keep}
        assert None not in (row["ts"], row["src_ip"], row["dst_ip"], row["protocol"])
        for end in "src_ip", "dst_ip":
            address = ip_address(row[end])
            row[end] = str(getattr(address, "ipv4_mapped", None) or address)
    return rows


def read(source, *paths, keep=()):
    """The records, and what was left out."""
    files, reading = [InputFile.at(Path(path)) for path in paths], Reading(keep)
    assert all(source.recognises(file) or source.carried_in(file) for file in files)
    return records(source.read(files, reading), keep), dict(reading.skipped)


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def one(rows, **values):
    (row,) = [row for row in rows if values.items() <= row.items()]
    return row


def has(row, **values):
    assert {name: row[name] for name in values} == pytest.approx(values, abs=2e-3)


def run(program, *words):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}")
    done = subprocess.run([program, *map(str, words)], capture_output=True, check=True, timeout=60)
    return done.stdout


def traffic():
    """The web session has 6 packets with 340 IP bytes one way, and 4 with 460 the other."""
    capture = Capture(START)
    capture.tcp(B, A, 80, sport=40000, at=0.25).handshake().send(100).reply(300).wait(2).close()
    capture.tcp(A, B, 81, sport=40001, at=1).refused()
    capture.udp(A6, B6, 53, sport=40002, at=2).send(30).reply(70)
    capture.ping(A, B, at=3).send().reply()
    capture.udp(A, B, 69, sport=40003, at=4).send(10).unreachable()
    return capture.write("traffic.pcap")
