"""A source whose records a test writes by hand."""

import json
from pathlib import Path

import pyarrow as pa

from sentinel import Host, Source, extract
from tests.plugins import plugin

A, B = "192.0.2.1", "198.51.100.1"
T = 1_700_000_000
FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16


class Written(Source):
    name = "written"

    def recognises(self, file):
        return file.head.startswith(b"records\n")

    def read(self, files, reading):
        for file in files:
            with file.open() as stream:
                rows = json.loads(stream.read().partition(b"\n")[2])
            for start in range(0, len(rows), 500):
                names = dict.fromkeys(name for row in rows for name in row)
                yield pa.table({name: [row.get(name) for row in rows[start : start + 500]] for name in names})


def host(**more):
    return Host(plugins={"test": plugin(sentinel_sources=[Written], **more)})


def record(at=0, src=A, dst=B, sport=40_000, dport=80, protocol=6, **fields):
    ends = {"src_ip": src, "dst_ip": dst, "src_port": sport, "dst_port": dport, "protocol": protocol}
    return {"ts": T + float(at), **ends, **fields}


def one_way(flags, packets=1, size=40, back=False, at=0, sport=40_000, dport=80, **fields):
    ends = (B, A, dport, sport) if back else (A, B, sport, dport)
    counts = {"orig_packets": packets, "orig_ip_bytes": size, "orig_flags": flags}
    return record(at, *ends, one_way=True, **counts, **fields)


def saved(records, name="records.txt"):
    Path(name).write_text("records\n" + json.dumps(list(records)))
    return Path(name)


def rows_of(*records):
    return extract(saved(records), host=host())
