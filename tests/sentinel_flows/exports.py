"""Builders of NetFlow and IPFIX messages. A field is (number, size) or (number, size, enterprise)."""

import struct
from collections import Counter
from ipaddress import ip_address

from sentinel.testing import Capture
from sentinel_flows.netflow.decoder import Decoder
from tests.sentinel_flows.flows import START, A, B, records

VARIABLE, REVERSE = 65535, 29305
FLOW = [(8, 4), (12, 4), (4, 1), (7, 2), (11, 2), (2, 4), (1, 3)]
EXPORTER, COLLECTOR = "203.0.113.1", "203.0.113.2"


def flow(port=80, protocol=6, sport=40000):
    return [A, B, protocol, sport, port, 3, 180]


def a_set(number, contents):
    return struct.pack("!HH", number, len(contents) + 4) + contents


def specifiers(fields):
    return b"".join(
        struct.pack("!HHI", number | 0x8000, size, *owner) if owner else struct.pack("!HH", number, size)
        for number, size, *owner in fields
    )


def template(fields, number=256, version=10):
    return a_set(2 if version == 10 else 0, struct.pack("!HH", number, len(fields)) + specifiers(fields))


def options(fields, number=300, version=10):
    """The first field is the scope."""
    sizes = (len(fields), 1) if version == 10 else (4, 4 * len(fields) - 4)
    return a_set(
        3 if version == 10 else 1, struct.pack("!HHH", number, *sizes) + specifiers(fields) + bytes(2)
    )


def data(fields, *rows, number=256):
    def encoded(size, value):
        if size == VARIABLE:
            return (bytes([len(value)]) if len(value) < 255 else b"\xff" + len(value).to_bytes(2)) + value
        return ip_address(value).packed if isinstance(value, str) else value.to_bytes(size)

    values = (encoded(field[1], value) for row in rows for field, value in zip(fields, row, strict=True))
    return a_set(number, b"".join(values))


def ipfix(*sets, sequence=0, domain=1, time=START):
    body = b"".join(sets)
    return struct.pack("!HHIII", 10, len(body) + 16, int(time), sequence, domain) + body


def v9(*sets, sequence=0, domain=1, time=START, uptime=100_000):
    return struct.pack("!HHIIII", 9, len(sets), uptime, int(time), sequence, domain) + b"".join(sets)


def v5(*ports, sequence=0, time=START, uptime=100_000, first=90_000, last=92_500, sampling=0):
    ends = ip_address(A).packed + ip_address(B).packed
    flows = (struct.pack("!8s8x4IHHxBB9x", ends, 3, 180, first, last, 40000, port, 2, 6) for port in ports)
    return struct.pack("!HHIIIIHH", 5, len(ports), uptime, int(time), 0, sequence, 0, sampling) + b"".join(
        flows
    )


def decoded(*messages, live=False):
    """A message may come as (exporter, bytes). All arrive at START."""
    decoder = Decoder(skipped := Counter(), live)
    for message in messages:
        exporter, message = message if isinstance(message, tuple) else (EXPORTER, message)
        decoder.feed(message, exporter, START)
    decoder.early.expire()
    table = decoder.batch.take()
    return records([table] if table else []), dict(+skipped)


def captured(*messages, ends=(EXPORTER, COLLECTOR)):
    capture = Capture(START)
    for at, message in enumerate(messages):
        capture.udp(*ends, 2055, sport=50000, at=at / 1000).send(message)
    return capture
