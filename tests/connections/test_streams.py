from itertools import pairwise

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from sentinel import Column, Extractor, Host, PayloadRequest
from sentinel.testing import Capture
from tests.plugins import plugin
from tests.traffic import A, B, frames_of, pcap, snapshots


def heard(source, request, batch=None):
    """The chunks that an extractor with this request is given, beside the bundled ones."""
    chunks = []

    class Listener(Extractor):
        name, columns, payload = "listener", (Column("chunks", "Chunks so far"),), (request,)

        def extract(self, rows, payload):
            return pd.DataFrame({"chunks": [len(chunks) for _ in payload.replay(chunks.append)]})

    snapshots(source, Host(plugins={"listener": plugin(sentinel_extractors=[Listener])}), batch)
    return [(chunk.from_originator, chunk.gap, chunk.data) for chunk in chunks]


@given(st.permutations([0, 1, 2, 3, 4, 1, 3]), st.sampled_from([None, 4]))
def test_segments_come_in_order_and_once_however_they_arrive(order, batch):
    capture = Capture()
    tcp = capture.tcp(A, B, 7).handshake()
    for i in range(5):
        tcp.segment("A", bytes([65 + i]) * 4)
    frames = [frame for _, frame in frames_of(capture)]
    found = heard(pcap(frames[:3] + [frames[3 + i] for i in order]), PayloadRequest(18, (7,)), batch)
    assert found == [(True, 0, data) for data in (b"AAAA", b"BBBB", b"CCCC", b"DDDD", b"EE")]


def test_bytes_that_the_capture_missed_are_a_marked_gap():
    capture = Capture()
    capture.tcp(A, B, 7).handshake().send(b"ab").segment("A", b"yz", seq=30).reply(b"ok").segment(
        "A", b"!", seq=1
    )
    found = heard(capture, PayloadRequest(100))
    assert [chunk for chunk in found if chunk[0]] == [(True, 0, b"ab"), (True, 30, b"yz"), (True, 1, b"!")]
    assert found.index((True, 30, b"yz")) < found.index((False, 0, b"ok"))


def test_a_short_snap_length_leaves_gaps():
    capture = Capture()
    capture.tcp(A, B, 7).handshake().send(b"abcdef").send(b"ghijkl")
    assert heard(pcap(frames_of(capture), snaplen=56), PayloadRequest(100)) == [
        (True, 0, b"ab"),
        (True, 4, b"gh"),
    ]


def test_an_extractor_sees_only_what_it_asked_for():
    capture = Capture()
    capture.tcp(A, B, 21).handshake().reply(b"220 wanted by the bundled extractors")
    capture.tcp(A, B, 999, at=1).handshake().reply(b"HELLO there")
    capture.udp(A, B, 21, at=2).send(b"one").reply(b"two")
    assert heard(capture, PayloadRequest(3, (21,), ("tcp",))) == [(False, 0, b"220")]
    assert heard(capture, PayloadRequest(9, protocols=("udp",))) == [(True, 0, b"one"), (False, 0, b"two")]
    assert heard(capture, PayloadRequest(5, openings=(b"HEL",))) == [(False, 0, b"HELLO")]


HELLO = b"HELLO, and a good day to you"


def said(chunks, from_originator=True):
    assert not any(gap for _, gap, _ in chunks)
    return b"".join(data for origin, _, data in chunks if origin == from_originator)


@given(st.sets(st.integers(1, 8), max_size=4), st.randoms(use_true_random=False), st.sampled_from([None, 4]))
def test_an_opening_is_recognised_however_it_is_split_and_reordered(cuts, rng, batch):
    capture = Capture()
    tcp = capture.tcp(A, B, 7).handshake()
    for start, stop in pairwise([0, *sorted(cuts), len(HELLO)]):
        tcp.segment("A", HELLO[start:stop])
    frames = [frame for _, frame in frames_of(capture)]
    data = pcap(frames[:3] + rng.sample(frames[3:], len(frames) - 3))
    assert said(heard(data, PayloadRequest(20, openings=(b"HELL",)), batch)) == HELLO[:20]


def test_an_offloaded_segment_that_comes_early_is_kept_whole():
    capture = Capture()
    capture.tcp(A, B, 7).handshake().segment("A", HELLO).segment("A", 9000)
    *start, first, second = frames_of(capture)
    assert (
        said(heard(pcap([*start, second, first]), PayloadRequest(9999, openings=(b"HE",))))
        == HELLO + b"x" * 9000
    )


def test_what_the_peer_says_in_the_middle_of_an_opening_is_kept():
    capture = Capture()
    capture.tcp(A, B, 7).handshake().send(b"H").reply(b"welcome").wait(3).send(b"ELLO")
    found = heard(capture, PayloadRequest(99, openings=(b"HELL",)))
    assert found == [(True, 0, b"H"), (False, 0, b"welcome"), (True, 0, b"ELLO")]


def test_half_an_opening_matches_nothing_and_still_reaches_those_who_asked_by_port():
    capture = Capture()
    capture.tcp(A, B, 7).handshake().send(b"SS").close()
    capture.udp(A, B, 7, at=1).send(b"\0")
    assert heard(capture, PayloadRequest(9, openings=(b"SS\0", b"\0"))) == []
    assert heard(capture, PayloadRequest(9, (7,), ("tcp",))) == [(True, 0, b"SS")]
