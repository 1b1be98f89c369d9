from collections import Counter
from ipaddress import IPv6Address

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scapy.layers.dot11 import Dot11
from scapy.layers.inet import ICMP, IP, TCP, UDP, fragment
from scapy.layers.l2 import GRE, LLC, SNAP, CookedLinux, CookedLinuxV2, Dot1Q, Ether

from sentinel import Host
from sentinel.capture.frames import FRAME, Frames
from sentinel.capture.sources import read_capture
from sentinel.connections.addresses import address_text
from sentinel.engine.featurizing import featurize
from sentinel.testing import Capture
from tests.traffic import A6, B6, START, A, B, ends, frames_of, medley, pcap, saved, snapshots


@pytest.mark.parametrize("batch", [7, 100])
def test_the_same_packets_give_the_same_rows_live_and_from_a_file(batch):
    capture = medley(4, count=80)
    pd.testing.assert_frame_equal(snapshots(capture, batch=batch), snapshots(capture))


def test_one_packet_and_then_silence_gives_its_rows_on_time():
    capture = Capture()
    capture.tcp(A, B, 80).syn()
    nothing = np.empty(0, np.uint8), np.empty(0, FRAME)
    ticks = [Frames(*nothing, int((START + at) * 1e9)) for at in (0.9, 1.1, 5.9, 6.1)]
    batches = featurize([*read_capture(saved(capture)), *ticks], Host(), Counter())
    assert [list(batch.rows.event) for batch in batches] == [[], ["start"], [], ["end"], []]


def test_starts_come_in_start_order_a_second_late():
    starts = snapshots(medley(5)).query("event == 'start'")
    assert starts.ts.is_monotonic_increasing
    assert np.allclose((starts.time - starts.ts)[starts.ts < START + 18], 1)


@pytest.mark.parametrize(("pause", "rows"), [(59.9, 1), (60.1, 2)])
def test_udp_ends_after_a_minute_of_silence(pause, rows):
    capture = Capture()
    capture.udp(A, B, 53).send(1).wait(pause).send(1)
    assert len(ends(capture, "flag")) == rows


@pytest.mark.parametrize(("client", "server", "kind"), [(A, B, 8), (A6, B6, 128)])
def test_pings_and_their_replies_are_one_row_that_counts_them(client, server, kind):
    capture = Capture()
    for i in range(40):
        capture.ping(client, server, at=i / 10).send(10).reply(10)
    assert ends(capture, "src_port", "service", "orig_packets", "dst_bytes") == [(kind, "eco_i", 40, 400)]


@pytest.mark.parametrize(("client", "server"), [(A, B), (A6, B6)])
def test_an_icmp_error_is_put_down_to_the_packet_that_caused_it(client, server):
    capture = Capture()
    capture.udp(client, server, 9).send(5).unreachable()
    assert ends(capture, "service", "unreachable", "solicited") == [("private", True, 0), ("urp_i", False, 1)]


def test_a_clock_that_is_set_back_does_not_pile_connections_into_one_window():
    capture, counts = Capture(), Counter()
    for i in range(10):
        capture.tcp(A, B, 80, at=3 * i).refused()
    frames = frames_of(capture)
    stepped = [*frames[:4], *((at - 3600, frame) for at, frame in frames[4:])]
    assert [count for (count,) in ends(pcap(stepped), "count", counts=counts)] == [1, 1, 2, *[1] * 7]
    assert counts["clock steps back"] == 1


def test_interfaces_whose_clocks_disagree_do_not_end_each_others_connections():
    capture = Capture()
    tcp = capture.tcp(A, B, 80).handshake()
    for _ in range(5):
        tcp.send(10).reply(10)
    frames = [(at - 3600 * (i % 2), frame) for i, (at, frame) in enumerate(frames_of(capture))]
    assert ends(pcap(frames), "flag", "src_bytes") == [("S1", 50)]


def test_a_jump_of_years_ends_what_was_open():
    capture = Capture()
    capture.tcp(A, B, 80).handshake().wait(3e8).send(5)
    assert ends(capture, "flag") == [("S1",), ("OTH",)]


def test_a_full_table_evicts_half_open_connections_first_and_loses_no_row():
    capture, counts = Capture(), Counter()
    capture.tcp(A, B, 22).handshake().wait(6).send(9).close()
    for i in range(500):
        capture.tcp(f"10.0.{i // 250}.{i % 250}", B, 80, at=2 + i / 1000).syn()
    found = ends(capture, "flag", host=Host({"capture": {"max_connections": 16}}), counts=counts)
    assert found == [("SF",), *[("S0",)] * 500]
    assert counts["evicted: connections"] == 485


@given(st.lists(st.sampled_from([0, 0, 1, 0xABC, 0xFFFE]), min_size=8, max_size=8))
def test_ipv6_addresses_are_spelt_as_python_spells_them(groups):
    packed = b"".join(group.to_bytes(2) for group in groups)
    hi, lo = np.frombuffer(packed, ">i8").astype(np.int64).reshape(2, 1)
    assert address_text(hi, lo).to_pylist() == [str(IPv6Address(packed))]


# From the baseline of the Community ID specification (Corelight, BSD-3-Clause)
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            lambda c: c.tcp("128.232.110.120", "66.35.250.204", 80, sport=34855).syn(),
            "LQU9qZlK+B5F3KDmev6m5PMibrg=",
        ),
        (
            lambda c: c.tcp("66.35.250.204", "128.232.110.120", 34855, sport=80).syn(),
            "LQU9qZlK+B5F3KDmev6m5PMibrg=",
        ),
        (lambda c: c.udp("192.168.1.52", "8.8.8.8", 53, sport=54585).send(), "d/FP5EW3wiY1vCndhwleRRKHowQ="),
        (lambda c: c.ping("192.168.0.89", "192.168.0.1").send(), "X0snYXpgwiv9TZtqg64sgzUn6Dk="),
        (lambda c: c.ping("192.168.0.89", "192.168.0.1").reply(), "X0snYXpgwiv9TZtqg64sgzUn6Dk="),
        (
            lambda c: c.ping("3ffe:507:0:1:200:86ff:fe05:80da", "3ffe:501:0:1001::2").send(),
            "+TW+HtLHvV1xnGhV1lv7XoJrqQg=",
        ),
        (
            lambda c: c.udp(
                "3ffe:507:0:1:200:86ff:fe05:80da", "3ffe:501:410:0:2c0:dfff:fe47:33e", 1
            ).unreachable(),
            "hLZd0XGWojozrvxqE0dWB1iM6R0=",
        ),
        (
            lambda c: c.tcp(
                "2001:470:e5bf:dead:4957:2174:e82c:4887", "2607:f8b0:400c:c03::1a", 25, sport=63943
            ).syn(),
            "/qFaeAR+gFe1KYjMzVDsMv+wgU4=",
        ),
    ],
)
def test_community_ids_are_the_specifications(script, expected):
    capture = Capture()
    script(capture)
    assert ends(capture, "community_id") == [(f"1:{expected}",)]


def test_icmp_errors_each_way_are_rows_of_their_own():
    capture = Capture()
    capture.udp(A, B, 9).send().unreachable()
    capture.udp(B, A, 9, at=1).send().unreachable()
    errors = [row for row in ends(capture, "one_way", "sender_ip", "solicited") if row[0]]
    assert errors == [(True, B, 1), (True, A, 1)]


@pytest.mark.parametrize(("victim_sent", "solicited"), [(0, 0), (2, 2)])
def test_a_flood_of_icmp_errors_cannot_hide_behind_one_connection(victim_sent, solicited):
    datagram = IP(src=B, dst=A) / UDP(sport=9, dport=4000)
    bait = IP(src=A, dst=B) / UDP(sport=4000, dport=9)
    error = IP(src=A, dst=B) / ICMP(type=3, code=3) / datagram
    data = pcap([bait, *[datagram] * victim_sent, *[bytes(error)] * 100], link=101)
    assert ends(data, "orig_packets", "solicited")[1] == (100, solicited)


def test_a_prefix_and_its_first_address_are_different_senders():
    capture = Capture()
    capture.tcp("2001:db8:1::", A6, 22).syn()
    capture.tcp("2001:db8:1::9", B6, 22).syn()
    assert len(set(ends(capture, "sender_key"))) == 2


EVERYONE = "ff:ff:ff:ff:ff:ff"
TO_ALL, TO_ONE = (Ether(src="02:00:00:00:00:01", dst=to) for to in (EVERYONE, "02:00:00:00:00:02"))


def announcement(to):
    return IP(src=A, dst=to) / UDP(sport=137, dport=50000) / bytes(64)


@pytest.mark.parametrize(
    ("link", "header"),
    [
        (1, TO_ALL),
        (1, TO_ALL / Dot1Q()),
        (1, TO_ONE / IP(src=B, dst=B) / GRE(proto=0x6558) / TO_ALL),
        (113, CookedLinux(pkttype=1)),
        (276, CookedLinuxV2(pkttype=1)),
        (105, Dot11(type=2, FCfield=1, addr3=EVERYONE) / LLC() / SNAP()),
        (105, Dot11(type=2, FCfield=2, addr1=EVERYONE) / LLC() / SNAP()),
    ],
)
def test_a_subnet_broadcast_is_its_senders_and_is_marked(link, header):
    packets = [announcement("192.0.2.127"), *fragment(announcement("192.0.2.255"), 32)]
    assert ends(pcap([header / packet for packet in packets], link), "src_ip", "broadcast") == [(A, True)] * 2


def test_a_silent_address_that_looks_like_a_group_is_never_the_source():
    packets = [announcement("192.0.2.255"), IP(src=A, dst="224.0.0.1") / TCP(sport=80, flags="SA")]
    assert ends(pcap(packets, 101), "src_ip", "broadcast") == [(A, False), (A, True)]


@pytest.mark.parametrize(
    "frames",
    [
        [TO_ALL / IP(src=A, dst="192.0.2.255") / TCP()],
        [TO_ALL / IP(src=A, dst="192.0.2.9") / UDP()],
        [TO_ALL / announcement("192.0.2.7"), TO_ONE / announcement("192.0.2.7")],
        [TO_ALL / IP(src=B, dst=B) / announcement("192.0.2.7")],
    ],
)
def test_a_broadcast_frame_does_not_disguise_traffic_to_one_host(frames):
    assert ends(pcap(frames), "broadcast") == [(False,)]
