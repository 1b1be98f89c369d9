from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.layers.inet import IP, TCP, UDP, fragment
from scapy.layers.inet6 import IPv6, IPv6ExtHdrFragment, fragment6
from scapy.layers.l2 import GRE

from sentinel import Host
from sentinel.capture.fragments import SLOTS
from sentinel.capture.frames import FRAME, Frames
from sentinel.capture.sources import read_capture
from sentinel.capture.stream import decoded
from sentinel.engine.featurizing import featurize
from tests.traffic import A6, B6, START, A, B, ends, pcap, saved, snapshots

DATAGRAM = UDP(sport=4000, dport=53) / bytes(3000)
PIECES = {
    4: fragment(IP(src=A, dst=B) / DATAGRAM, 800),
    6: fragment6(IPv6(src=A6, dst=B6) / IPv6ExtHdrFragment() / DATAGRAM, 900),
}


@settings(max_examples=12)
@given(st.sampled_from([4, 6]), st.permutations(range(4)), st.sampled_from([None, 1]))
def test_fragments_in_any_order_make_one_datagram(version, order, batch):
    data = pcap([PIECES[version][i] for i in order], link=101)
    assert ends(data, "orig_packets", "src_bytes", "wrong_fragment", batch=batch) == [(1, 3000, 0)]


def test_a_tcp_header_split_over_fragments_is_still_seen():
    pieces = fragment(IP(src=A, dst=B) / TCP(dport=22, flags="S"), 8)
    assert ends(pcap(pieces, link=101), "dst_port", "flag") == [(22, "S0")]


def test_fragments_inside_a_fragmented_tunnel_are_joined():
    outer = [
        IP(src="203.0.113.1", dst="203.0.113.2", id=i) / GRE() / piece for i, piece in enumerate(PIECES[4])
    ]
    pieces = [piece for packet in outer for piece in fragment(packet, 400)]
    assert ends(pcap(pieces, link=101), "src_ip", "src_bytes") == [(A, 3000)]


def test_only_the_first_ipv6_fragment_names_the_protocol():
    first, *rest = (bytes(piece) for piece in PIECES[6])
    data = pcap([*(piece[:40] + b"\x06" + piece[41:] for piece in rest), first], link=101)
    assert ends(data, "protocol_type", "src_bytes") == [("udp", 3000)]


def test_a_short_piece_never_shows_the_bytes_of_an_earlier_datagram():
    earlier = [bytes(piece) for piece in fragment(IP(src=A, dst=B) / UDP() / (b"secret" * 4), 16)]
    short = IP(src=B, dst=A, flags="MF") / UDP(len=32) / b"x", IP(src=B, dst=A, proto=17, frag=2) / bytes(16)
    batches = decoded(read_capture(saved(pcap([*earlier * SLOTS, *short], link=101))), Counter())
    frames, packets = next(batches)
    assert frames.data[packets["payload"][-1] :][:24].tobytes() == b"x" + bytes(23)


def test_a_lone_fragment_gives_the_same_rows_on_a_quiet_link_as_from_a_file():
    later = 50, IP(src=B, dst=A) / UDP()
    nothing = np.empty(0, np.uint8), np.empty(0, FRAME)
    ticks = [Frames(*nothing, (START + at) * 10**9) for at in range(1, 50, 7)]
    first, second = (list(read_capture(saved(pcap([frame], link=101)))) for frame in (PIECES[4][0], later))
    counts = Counter()
    live = [batch.rows for batch in featurize([*first, *ticks, *second], Host(), counts)]
    assert len(pd.concat(live[: len(ticks)])) == 1
    assert not counts["clock steps back"]
    expected = snapshots(pcap([PIECES[4][0], later], link=101))
    pd.testing.assert_frame_equal(pd.concat(live, ignore_index=True), expected)


def test_an_overlap_is_a_wrong_fragment():
    first, *rest = PIECES[4]
    assert ends(pcap([first, first, *rest], link=101), "src_bytes", "wrong_fragment") == [(3000, 1)]


@pytest.mark.parametrize("count", [1, 700])
def test_datagrams_that_never_complete_are_not_lost(count):
    first, second = (bytes(piece) for piece in PIECES[4][:2])
    frames = [first[:4] + i.to_bytes(2) + first[6:] for i in range(count)]
    counts = Counter()
    data = pcap([*frames, second[:4] + b"\xff\xff" + second[6:]], link=101)
    assert ends(data, "orig_packets", counts=counts) == [(count,)]
    assert counts["skipped: fragments without their first piece"] == 1
