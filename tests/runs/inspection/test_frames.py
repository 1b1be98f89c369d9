"""An incident's packets are exactly those of its connections, byte for byte as they were captured."""

import random
import struct
from pathlib import Path

import pytest
from scapy.layers.inet import IP, TCP, UDP, fragment
from scapy.layers.inet6 import IPv6, IPv6ExtHdrFragment, fragment6
from scapy.layers.l2 import GRE, Dot1Q, Ether
from scapy.layers.vxlan import VXLAN

from sentinel import Detector, Evidence, Host, TableOptions
from sentinel.runs.analysis.analyze import analyze
from sentinel.runs.inspection.frames import frames_of
from sentinel.runs.inspection.incident import trace
from sentinel.testing import Capture, Inbox
from tests import traffic
from tests.plugins import plugin
from tests.traffic import A6, B6, START, A, B

ETHER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
TUNNEL = IP(src="10.9.0.1", dst="10.9.0.2")


class Marked(Detector):
    """Flags port 666 and pings, for the first 100 seconds."""

    name = "marked"

    def detect(self, rows):
        chosen = ((rows["dst_port"] == 666) | (rows["src_port"] == 8)) & (rows["ts"] < START + 100)
        return [Evidence(row, "marked", "a test") for row in chosen.to_numpy().nonzero()[0].tolist()]


def picked(frames, link=1, bpf=None):
    path = traffic.saved(traffic.pcap(frames, link))
    host = Host({"capture": {"filter": bpf}}, plugins={"p": plugin(sentinel_detectors=[Marked])})
    (incident,) = [found for found in analyze(path, host=host).incidents if found.label == "marked"]
    _, spans = trace([path], incident.id, host, None, None, TableOptions())
    return [
        batch.data[offset : offset + size].tobytes()
        for batch in frames_of([path], bpf, spans)
        for _, offset, size, _, _ in batch.index.tolist()
    ]


def probe(port, ident):
    return IP(src=A, dst=B, id=ident) / TCP(sport=4000, dport=port) / (b"x" * 60)


def six(port, ident):
    return fragment6(
        IPv6(src=A6, dst=B6) / IPv6ExtHdrFragment(id=ident) / UDP(sport=4000, dport=port) / bytes(300), 150
    )


def tunnelled(packets, ident):
    for number, packet in enumerate(packets):
        outer = TUNNEL / GRE() / packet
        outer.id = ident * 100 + number
        yield from fragment(outer, 24)


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param(lambda *both: [Dot1Q(vlan=5) / probe(*both)], id="vlan"),
        pytest.param(lambda *both: [TUNNEL / UDP(dport=4789) / VXLAN() / ETHER / probe(*both)], id="vxlan"),
        pytest.param(lambda *both: fragment(probe(*both), 8), id="tiny fragments"),
        pytest.param(lambda *both: fragment(probe(*both), 24)[::-1], id="fragments backwards"),
        pytest.param(lambda *both: fragment(probe(*both), 24)[:-1], id="a fragment lost"),
        pytest.param(six, id="IPv6 fragments"),
        pytest.param(lambda *both: tunnelled([probe(*both)], both[1]), id="fragmented tunnel"),
        pytest.param(lambda *both: tunnelled(fragment(probe(*both), 32), both[1]), id="fragments in one"),
    ],
)
def test_the_original_frames_are_kept_and_a_neighbours_are_not(shape):
    before, wanted, after = (
        [bytes(ETHER / packet) for packet in shape(*both)] for both in ((80, 1), (666, 2), (81, 3))
    )
    assert picked(before + wanted + after) == wanted


@pytest.mark.parametrize("seed", range(3))
def test_both_directions_and_icmp_errors_are_kept_among_any_other_traffic(seed):
    guilty, chance = Capture(), random.Random(seed)
    for _ in range(5):
        session = guilty.tcp(A, B, 666, at=chance.uniform(0, 20)).handshake().send(100)
        session.wait(chance.uniform(0, 30)).reply(3000).close()
    guilty.udp(A, B, 666, at=3).send(20).unreachable("host", router="192.0.2.254")
    guilty.ping(A, B, at=4).send().reply()
    others = traffic.medley(seed, count=40)
    others.tcp(A, B, 666, at=200, sport=32768).handshake().close()  # the same tuple again, and not flagged
    others.tcp(A, B, 80, at=5).handshake().close()
    wanted = traffic.frames_of(guilty)
    rest = [pair for pair in traffic.frames_of(others) if not Ether(pair[1]).haslayer("ICMP")]
    assert picked(sorted(wanted + rest, key=lambda pair: pair[0])) == [frame for _, frame in wanted]


def test_the_filter_holds_for_the_packets_too():
    there, back = ETHER / probe(666, 1), ETHER / IP(src=B, dst=A) / TCP(sport=666, dport=4000, flags="RA")
    assert picked([there, back], bpf=f"src host {A}") == [bytes(there)]


def test_a_frame_that_only_wireshark_can_unwrap_is_kept_whole():
    frames = [struct.pack("<BBHI", 0, 0, 8, 228) + bytes(probe(port, 1)) for port in (80, 666)]  # PPI
    assert picked(frames, link=192) == frames[1:]


def test_inspecting_alerts_nobody_again():
    told = []
    inbox = type("Told", (Inbox,), {"on_incident": lambda _, incident: told.append(incident)})
    host = Host(plugins={"p": plugin(sentinel_detectors=[Marked], sentinel_notifiers=[inbox])})
    path = traffic.saved(traffic.pcap([ETHER / probe(666, 1)]))
    wanted = analyze(path, host=host).incidents[0].id
    before = len(told)
    trace([Path(path)], wanted, host, None, None, TableOptions())
    assert len(told) == before > 0
