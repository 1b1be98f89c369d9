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
