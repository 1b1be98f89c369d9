import asyncio
import shutil
import struct
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from scapy.contrib.erspan import ERSPAN_II, ERSPAN_III
from scapy.contrib.geneve import GENEVE
from scapy.contrib.gtp import GTP_U_Header, GTPPDUSessionContainer
from scapy.contrib.mpls import MPLS
from scapy.contrib.nsh import NSH
from scapy.layers import inet6
from scapy.layers.dot11 import Dot11, Dot11QoS, RadioTap
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import ARP, GRE, LLC, SNAP, CookedLinux, CookedLinuxV2, Dot1AD, Dot1Q, Ether
from scapy.layers.l2tp import L2TP
from scapy.layers.ppp import PPP, PPPoE
from scapy.layers.vxlan import VXLAN

import sentinel
from sentinel.testing import Capture
from tests.traffic import A6, B6, A, B, ends, frames_of, pcap, saved

ETH = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
DATAGRAM = UDP(sport=4000, dport=53) / (b"x" * 21)
INNER, INNER6 = IP(src=A, dst=B) / DATAGRAM, IPv6(src=A6, dst=B6) / DATAGRAM
OUTER = IP(src="203.0.113.1", dst="203.0.113.2")
WIFI = Dot11(type=2, subtype=8, FCfield=1) / Dot11QoS() / LLC() / SNAP()
FABRIC_PATH = bytes(12) + b"\x89\x03\x00\x20" + bytes(ETH / INNER)
needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")


def over_udp(port, header, inner, sport=50000):
    return ETH / OUTER / UDP(sport=sport, dport=port) / (bytes(header) + bytes(inner))


def gpe(ip):
    return VXLAN(flags=12, NextProtocol=1 if ip.version == 4 else 2)


TUNNELS = {
    "tzsp": lambda ip: over_udp(37008, b"\1\0\0\1\1", ETH / ip),
    "tzsp with tags": lambda ip: over_udp(37008, b"\1\0\0\x12\0\x0a\1\1\x29\2\0\1\1", WIFI / ip),
    "vxlan-gpe": lambda ip: over_udp(4790, gpe(ip), ip),
    "nsh": lambda ip: over_udp(4790, VXLAN(flags=12, NextProtocol=4), NSH(mdtype=1, nextproto=3) / ETH / ip),
    "gre in udp": lambda ip: over_udp(4754, b"", GRE() / ip),
    "mpls in udp": lambda ip: over_udp(6635, b"", MPLS() / ip),
    "mpls in ip": lambda ip: ETH / IP(src=A, dst=A, proto=137) / bytes(MPLS() / ip),
    "etherip": lambda ip: ETH / IP(src=A, dst=A, proto=97) / (b"\x30\0" + bytes(ETH / ip)),
    "juniper mirror": lambda ip: over_udp(30030, bytes(8), ip),
    "gtp-u": lambda ip: over_udp(2152, b"", GTP_U_Header(gtp_type=255) / ip),
    "gtp-u of 5g": lambda ip: over_udp(2152, b"", GTP_U_Header(gtp_type=255) / GTPPDUSessionContainer() / ip),
    "l2tp": lambda ip: over_udp(1701, b"", L2TP(version=2) / PPP() / ip),
    "l2tp reply": lambda ip: over_udp(50000, b"\x0a\2" + bytes(8) + b"\0\1\0\xff\3", PPP() / ip, 1701),
    "capwap": lambda ip: over_udp(5247, b"\0\x10\2\0" + bytes(4), ETH / ip),
    "capwap reply": lambda ip: over_udp(50000, b"\0\x10\2\0" + bytes(4), ETH / ip, 5247),
}
WRAPPINGS = {
    **{name: (1, wrap) for name, wrap in TUNNELS.items()},
    "ethernet": (1, lambda ip: ETH / ip),
    "padded": (1, lambda ip: bytes(ETH / ip) + bytes(40)),
    "three vlans": (1, lambda ip: ETH / Dot1AD() / Dot1Q() / Dot1Q() / ip),
    "mpls": (1, lambda ip: ETH / MPLS(s=0) / MPLS() / ip),
    "pseudowire": (1, lambda ip: ETH / MPLS() / (bytes(4) + bytes(ETH / ip))),
    "pppoe": (1, lambda ip: ETH / PPPoE() / PPP() / ip),
    "ppp": (9, lambda ip: b"\xff\x03" + bytes(PPP() / ip)),
    "raw": (101, lambda ip: ip),
    "null": (0, lambda ip: b"\x1e\0\0\0" + bytes(ip)),
    "cooked": (113, lambda ip: CookedLinux() / ip),
    "cooked 2": (276, lambda ip: CookedLinuxV2() / ip),
    "nflog": (239, lambda ip: bytes(4) + struct.pack("<HHB3xHH", 5, 10, 0, 4 + len(ip), 9) + bytes(ip)),
    "wifi": (105, lambda ip: WIFI / ip),
    "radiotap": (127, lambda ip: RadioTap() / WIFI / ip),
    "gre": (1, lambda ip: ETH / OUTER / GRE(chksum_present=1, key_present=1) / ip),
    "erspan 2": (1, lambda ip: ETH / OUTER / GRE(seqnum_present=1, proto=0x88BE) / ERSPAN_II() / ETH / ip),
    "erspan 3": (1, lambda ip: ETH / OUTER / GRE(proto=0x22EB) / ERSPAN_III() / ETH / ip),
    "vxlan": (1, lambda ip: ETH / OUTER / UDP(dport=4789) / VXLAN(flags=8) / ETH / ip),
    "geneve": (1, lambda ip: ETH / OUTER / UDP(dport=6081) / GENEVE(proto=0x6558) / ETH / ip),
    "four deep": (1, lambda ip: ETH / OUTER / OUTER / GRE() / IPv6(src=A6, dst=B6) / OUTER / ip),
}


@pytest.mark.parametrize("name", WRAPPINGS)
def test_every_wrapping_gives_the_inner_connection(name):
    link, wrap = WRAPPINGS[name]
    found = ends(pcap([wrap(INNER), wrap(INNER6)], link), "src_ip", "dst_ip", "dst_port", "src_bytes")
    assert found == [(A, B, 53, 21), (A6, B6, 53, 21)]


def test_ipv6_extension_headers_are_stepped_over_to_the_final_destination():
    route = inet6.IPv6ExtHdrRouting(addresses=["2001:db8::7", B6])
    headers = inet6.IPv6ExtHdrHopByHop() / route / inet6.IPv6ExtHdrFragment() / inet6.IPv6ExtHdrDestOpt()
    frame = ETH / IPv6(src=A6, dst="2001:db8::6") / headers / DATAGRAM
    assert ends(pcap([frame]), "dst_ip", "src_bytes") == [(B6, 21)]


@pytest.mark.parametrize("port", [1701, 2152, 4754, 4789, 4790, 5247, 6081, 6635, 30030, 37008])
def test_what_only_looks_like_a_tunnel_is_an_ordinary_datagram(port):
    frame = ETH / IP(src=A, dst=B) / UDP(sport=4000, dport=port) / (b"\x08" + b"y" * 99)
    assert ends(pcap([frame]), "src_ip", "dst_port", "src_bytes") == [(A, port, 100)]


@needs_tshark
def test_wireshark_finds_the_same_packet_in_each_tunnel():
    path = saved(pcap([wrap(INNER) for wrap in TUNNELS.values()]))
    command = ["tshark", "-r", path, "-Tfields", "-Eoccurrence=l", "-eip.dst"]
    found = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert dict(zip(TUNNELS, found, strict=True)) == dict.fromkeys(TUNNELS, B)


@pytest.mark.parametrize("name", TUNNELS)
def test_no_kind_of_tunnel_verifies(name):
    capture = Capture()
    capture.tcp(A, B, 22).handshake().close()
    wrapped = [TUNNELS[name](Ether(frame)[IP]) for _, frame in frames_of(capture)]
    assert ends(pcap(wrapped), "flag", "trust") == [("SF", 1)]


def test_a_handshake_inside_a_tunnel_verifies_nobody():
    capture = Capture()
    capture.tcp(A, B, 22).handshake().close()
    wrapped = [ETH / OUTER / UDP(dport=4789) / VXLAN(flags=8) / frame for _, frame in frames_of(capture)]
    assert ends(pcap(wrapped), "flag", "verified") == [("SF", False)]
    assert ends(capture, "flag", "verified") == [("SF", True)]


def test_a_handshake_addressed_by_routing_headers_verifies_nobody():
    """Both halves can be sent in from outside, to any address that leads past the sensor."""
    capture = Capture()
    capture.tcp(A6, B6, 22).handshake().close()
    packets = [Ether(frame)[IPv6] for _, frame in frames_of(capture)]
    routed = [
        ETH / IPv6(src=ip.src, dst="2001:db8::6") / inet6.IPv6ExtHdrRouting(addresses=[ip.dst]) / ip[TCP]
        for ip in packets
    ]
    assert ends(pcap(routed), "src_ip", "flag", "verified") == [(A6, "SF", False)]


@pytest.mark.parametrize("copied", range(3))
def test_a_tunnelled_copy_of_a_packet_does_not_spare_a_real_client_from_being_verified(copied):
    capture = Capture()
    capture.tcp(A, B, 22).handshake().close()
    frames = [frame for _, frame in frames_of(capture)]
    frames.insert(copied, ETH / OUTER / UDP(dport=4789) / VXLAN(flags=8) / frames[copied])
    assert ends(pcap(frames), "verified") == [(True,)]


def test_sizes_survive_offload_and_a_short_snap_length():
    syn = ETH / IP(src=A, dst=B) / TCP(seq=0, flags="S")
    offloaded = ETH / IP(src=A, dst=B, len=0) / TCP(seq=1, flags="A") / bytes(100)
    for snaplen in None, 50:
        assert ends(pcap([syn, bytes(offloaded) + bytes(70_000)], snaplen=snaplen), "src_bytes") == [
            (70_100,)
        ]


def test_unknown_and_runt_frames_are_counted_by_cause_and_skipped():
    frames = [
        *(ETH / INNER, b"runt", bytes(ETH / INNER)[:30], ETH / ARP(psrc=A, pdst=B, hwsrc=ETH.src)),
        *(
            ETH / IP(src=A, dst=B, proto=50),
            ETH / IP(src=A, dst=B, ihl=3),
            bytes(12) + b"\x12\x34" + bytes(50),
        ),
        ETH / OUTER / OUTER / OUTER / OUTER / OUTER / INNER,
    ]
    counts = Counter()
    assert ends(pcap(frames), "src_ip", counts=counts) == [(A,)]
    assert {name.removeprefix("skipped: "): n for name, n in (+counts).items()} == {
        "packets": 8,
        "connections": 1,
        "headers cut short": 2,
        "not IP": 1,
        "not TCP, UDP or ICMP": 1,
        "malformed headers": 1,
        "unknown EtherType": 1,
        "too many nested headers": 1,
    }


@needs_tshark
def test_tshark_reads_a_link_type_that_the_decoder_lacks():
    cisco_hdlc = b"\x0f\x00\x08\x00" + bytes(INNER)
    assert ends(pcap([cisco_hdlc] * 100, link=104), "src_ip", "src_bytes") == [(A, 2100)]


def test_packets_from_afar_cannot_make_tshark_run(monkeypatch):
    monkeypatch.setattr("sentinel.capture.wireshark.has_tshark", lambda: True)
    monkeypatch.setattr("sentinel.capture.wireshark.dissect", lambda *_: pytest.fail("tshark ran"))
    frame, counts = ETH / OUTER / GRE(proto=0x6558) / (bytes(12) + b"\x12\x34" + bytes(50)), Counter()
    assert ends(pcap([frame]), "src_ip", counts=counts) == []
    assert counts["skipped: unknown EtherType"] == 1


def test_without_tshark_such_frames_are_counted(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert sentinel.extract(saved(pcap([FABRIC_PATH]))).attrs["counts"]["skipped: unknown EtherType"] == 1


@needs_tshark
def test_the_api_works_in_a_thread_and_in_a_running_event_loop():
    path = saved(pcap([FABRIC_PATH]))

    async def in_loop():
        return sentinel.extract(path)

    with ThreadPoolExecutor() as pool:
        assert list(pool.submit(sentinel.extract, path).result().src_ip) == [A]
    assert list(asyncio.run(in_loop()).src_ip) == [A]
