"""All traffic here stays on loopback."""

import json
import socket
import sys
import time
from contextlib import closing, contextmanager

import pytest

from sentinel import Reading, SentinelError
from sentinel_flows.netflow import Netflow, collector
from tests.sentinel_flows.exports import FLOW, captured, data, flow, ipfix, template, v5
from tests.sentinel_flows.flows import (
    A6,
    ACK,
    FIN,
    PSH,
    START,
    SYN,
    A,
    B,
    has,
    one,
    pick,
    read,
    records,
    run,
    traffic,
)

HERE = "127.0.0.1"


@pytest.fixture
def link():
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.bind((HERE, 0))
        yield link


@pytest.fixture
def port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind((HERE, 0))
        return probe.getsockname()[1]


@contextmanager
def collecting(port, place=None, exporters=("127.0.0.0/8",)):
    reading = Reading()
    with closing(Netflow(exporters).follow(f"udp://{HERE}:{port}", place, reading)) as batches:
        assert next(batches)[0] is None
        yield batches, reading.skipped


def until(batches, done):
    rows = []
    for _ in range(40):
        table, place = next(batches)
        rows += records([table] if table else [])
        if done(rows):
            return rows, place
    pytest.fail("it never came")


def test_templates_outlive_a_restart(link, port):
    with collecting(port) as (batches, _):
        link.sendto(ipfix(template(FLOW), data(FLOW, flow(1)), time=time.time()), (HERE, port))
        _, place = until(batches, len)
    with collecting(port, json.loads(json.dumps(place))) as (batches, skipped):
        link.sendto(ipfix(data(FLOW, flow(2)), sequence=1, time=time.time()), (HERE, port))
        assert (pick(until(batches, len)[0], "src_ip", "dst_port"), skipped) == ([(A, 2)], {})


def test_the_place_of_the_first_format_still_opens(link, port):
    fields = [[8, 4], [12, 4], [4, 1], [7, 2], [11, 2], [2, 4], [1, 3], [22, 4]]
    now = int(time.time())
    place = {
        "version": 1,
        "templates": [[HERE, 10, 1, 256, False, fields]],
        "boots": [[HERE, 10, 1, now - 100]],
    }
    with collecting(port, place) as (batches, _):
        link.sendto(ipfix(data(fields, [*flow(), 90_000]), time=now), (HERE, port))
        assert pick(until(batches, len)[0], "ts") == [(now - 10,)]


def test_a_damaged_place_is_named_and_collecting_goes_on(link, port, caplog):
    with collecting(port, {"templates": [[1, 2]]}) as (batches, _):
        link.sendto(v5(80, time=time.time()), (HERE, port))
        assert len(until(batches, len)[0]) == 1
    assert "templates are damaged" in caplog.text


def test_other_senders_are_refused_counted_and_named(link, port, caplog):
    with collecting(port, exporters=("127.0.0.2", "::1")) as (batches, skipped):
        link.sendto(v5(80), (HERE, port))
        assert until(batches, lambda _: skipped)[0] == []
    assert skipped == {collector.REFUSED: 1}
    assert HERE in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a socket's drops")
def test_what_the_socket_drops_is_counted(link, port, monkeypatch):
    monkeypatch.setattr(collector, "RECEIVE_BUFFER", 4096)
    with collecting(port) as (batches, skipped):
        for sequence in range(100):
            link.sendto(v5(80, sequence=sequence, time=time.time()), (HERE, port))
        rows, _ = until(batches, lambda rows: len(rows) + skipped[collector.DROPPED] == 100)
    assert 0 < len(rows) < 100


@pytest.mark.parametrize(
    ("exporters", "target", "said"),
    [
        ((), f"udp://{HERE}:2055", 'Set "netflow.exporters"'),
        (("router",), f"udp://{HERE}:2055", 'Bad setting "netflow.exporters"'),
        ((HERE,), "udp://:2055", "addresses and a port"),
        ((HERE,), f"udp://{HERE}", "addresses and a port"),
        ((HERE,), f"udp://{HERE}:99999", "addresses and a port"),
    ],
)
def test_it_refuses_to_start_and_says_what_to_set(exporters, target, said):
    assert Netflow().follows(target)
    with pytest.raises(SentinelError, match=said):
        next(Netflow(exporters).follow(target, None, Reading()))


def test_a_port_in_use_is_a_clear_error(link):
    with pytest.raises(SentinelError, match="a free port"), collecting(link.getsockname()[1]):
        pass


def exported_by_softflowd(link, words):
    target = f"{HERE}:{link.getsockname()[1]}"
    run(
        "softflowd",
        "-d",
        "-a",
        "-6",
        "-r",
        traffic(),
        "-n",
        target,
        "-c",
        "none",
        "-p",
        "pid",
        *words.split(),
    )
    link.setblocking(False)
    messages = []
    with pytest.raises(BlockingIOError):
        while True:
            messages.append(link.recv(65535))
    return read(Netflow(), captured(*messages).write("exports.pcap"))


@pytest.mark.parametrize(
    "words", ["-v 5", "-v 9", "-v 10", "-v 10 -A milli", "-v 10 -A micro", "-v 10 -A nano"]
)
def test_a_real_exporter_gives_what_the_capture_held(link, words):
    rows, skipped = exported_by_softflowd(link, words)
    assert (len(rows), skipped) == (8 if words == "-v 5" else 10, {})
    web = one(rows, dst_port=80)
    has(web, src_ip=B, dst_ip=A, duration=2.03, orig_packets=6, orig_ip_bytes=340)
    has(web, orig_flags=FIN | SYN | PSH | ACK)
    assert web["ts"] == pytest.approx(START + 0.25, abs=1)
    icmp = pick([row for row in rows if row["protocol"] == 1], "src_port", "dst_port")
    assert sorted(icmp) == [(0, 0), (3, 3), (8, 0)]


def test_a_real_exporters_biflows_have_their_opener_first(link):
    rows, skipped = exported_by_softflowd(link, "-v 10 -b -A milli")
    has(one(rows, dst_port=80), src_ip=B, one_way=False, orig_packets=6, resp_packets=4, resp_ip_bytes=460)
    has(one(rows, dst_port=53), src_ip=A6, orig_ip_bytes=78, resp_ip_bytes=118)
    has(one(rows, protocol=1, orig_ip_bytes=66), src_ip=B, src_port=None)
    has(one(rows, protocol=1, src_port=8), src_ip=A, one_way=True)
    assert not skipped
