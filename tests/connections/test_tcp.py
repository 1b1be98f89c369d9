import random
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scapy.layers.inet import IP, TCP
from scapy.layers.l2 import Dot1Q, Ether

from sentinel.testing import Capture
from tests.traffic import A, B, ends, frames_of, pcap, snapshots


def talked(tcp):
    return tcp.handshake().send(10).reply(20)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (lambda t: t.syn(), ("S0", 0, 0)),
        (lambda t: t.syn().wait(1).segment("S", seq=-1), ("S0", 0, 0)),
        (lambda t: t.refused(), ("REJ", 0, 0)),
        (lambda t: t.syn().reset(), ("RSTOS0", 0, 0)),
        (lambda t: t.syn().segment("F"), ("SH", 0, 0)),
        (lambda t: t.syn().segment("SA", by="server").segment("R"), ("RSTO", 0, 0)),
        (lambda t: t.segment("SA", by="server").reset("server"), ("RSTRH", 0, 0)),
        (lambda t: t.segment("SA", by="server").segment("FA", by="server"), ("SHR", 0, 0)),
        (lambda t: t.segment("R"), ("OTH", 0, 0)),
        (talked, ("S1", 10, 20)),
        (lambda t: talked(t).close(), ("SF", 10, 20)),
        (lambda t: talked(t).close().reset(), ("SF", 10, 20)),
        (lambda t: talked(t).reset(), ("RSTO", 10, 20)),
        (lambda t: talked(t).reset("server"), ("RSTR", 10, 20)),
        (lambda t: t.reply(20).send(10), ("OTH", 10, 20)),
        (lambda t: t.segment("A", 10).reply(20).close(), ("SF", 10, 20)),
    ],
)
def test_states_and_bytes_are_zeeks(script, expected):
    capture = Capture()
    script(capture.tcp(A, B, 80))
    assert ends(capture, "src_ip", "flag", "src_bytes", "dst_bytes") == [(A, *expected)]


def test_both_fins_the_last_ack_and_a_repeated_fin_are_one_sf_row():
    capture = Capture()
    talked(capture.tcp(A, B, 80)).close().wait(2).segment("FA", by="server", seq=-1).segment("A")
    assert ends(capture, "flag", "src_bytes", "dst_bytes") == [("SF", 10, 20)]


@pytest.mark.parametrize(("by", "flag"), [("client", "S2"), ("server", "S3")])
def test_two_fins_from_one_side_are_never_sf(by, flag):
    capture = Capture()
    talked(capture.tcp(A, B, 80)).segment("FA", by=by).segment("FA", by=by, seq=-1)
    assert ends(capture, "flag") == [(flag,)]


def test_a_long_connection_keeps_its_originator_in_every_report():
    capture = Capture()
    tcp = capture.tcp(A, B, 50000, sport=80).handshake()
    for _ in range(10):
        tcp.wait(200).reply(100)
    rows = snapshots(capture)
    assert list(rows.event) == ["start", *["update"] * (len(rows) - 2), "end"]
    assert len(rows) > 10
    assert set(rows.src_ip) == set(rows.sender_ip) == {A}


def test_a_fresh_syn_on_a_closed_tuple_starts_a_row_owned_by_its_sender():
    capture = Capture()
    talked(capture.tcp(A, B, 2000, sport=3000)).close()
    capture.tcp(B, A, 3000, sport=2000, at=0.5).handshake().send(7).close()
    assert ends(capture, "src_ip", "flag", "src_bytes") == [(A, "SF", 10), (B, "SF", 7)]


def test_different_vlan_tags_each_way_do_not_split_a_connection():
    capture = Capture()
    talked(capture.tcp(A, B, 80)).close()
    packets = [Ether(frame) for _, frame in frames_of(capture)]
    tagged = [Ether(src=p.src, dst=p.dst) / Dot1Q(vlan=1 + (p[IP].src == A)) / p.payload for p in packets]
    assert ends(pcap(tagged), "flag") == [("SF",)]


@given(st.integers(0, 6000), st.randoms(use_true_random=False))
def test_loss_repeats_reordering_and_sequence_wrap_leave_the_bytes_right(before_wrap, rng):
    capture = Capture()
    tcp = capture.tcp(A, B, 80)
    tcp.next_seq = {"client": 2**32 - 1 - before_wrap, "server": 2**32 - 1 - before_wrap // 2}
    tcp.handshake().send(5000).reply(9000).close()
    frames = [frame for _, frame in frames_of(capture)]
    middle = [frame for frame in frames[3:-3] for _ in range(rng.randrange(3))]
    rng.shuffle(middle)
    assert ends(pcap(frames[:3] + middle + frames[-3:]), "flag", "src_bytes", "dst_bytes") == [
        ("SF", 5000, 9000)
    ]


def test_a_stream_longer_than_the_sequence_space_is_counted_whole():
    capture = Capture()
    tcp = capture.tcp(A, B, 80).handshake()
    for _ in range(5):
        tcp.segment("A", 1, seq=10**9 - 1).segment("A", by="server")
    assert ends(capture, "src_bytes") == [(5 * 10**9,)]


@pytest.mark.parametrize(
    ("script", "verified"),
    [
        (lambda t: t.handshake(), True),
        (lambda t: t.syn().segment("SA", by="server").segment("A", ack=12345), False),
        (lambda t: t.syn().segment("SA", by="server").segment("A", ack=-1), False),
        (lambda t: t.syn().segment("SA", by="server").reset(), False),
        (lambda t: t.syn().segment("A").segment("PA", 50), False),
        (lambda t: t.syn().segment("A").segment("A", by="server").segment("A"), False),
        (lambda t: t.segment("SA", by="server").segment("A").send(5).reply(5), False),
        (lambda t: t.send(10).reply(10).close(), False),
    ],
)
def test_only_an_acknowledgement_of_the_servers_own_number_verifies(script, verified):
    capture = Capture()
    script(capture.tcp(A, B, 22))
    assert ends(capture, "verified") == [(verified,)]


def test_the_receiver_of_a_lone_syn_ack_is_the_originator_but_never_the_sender():
    capture = Capture()
    capture.tcp(A, B, 5000).segment("SA", by="server").segment("R")
    assert ends(capture, "src_ip", "sender_ip", "receiver_ip") == [(A, B, A)]


@pytest.mark.parametrize("reset_first", [True, False])
def test_a_number_that_the_server_only_echoes_in_a_reset_verifies_nobody(reset_first):
    """A server answers a wrong acknowledgement with a reset that bears the blind forger's own number."""
    capture, guess = Capture(), 5000
    tcp = capture.tcp(A, B, 22).syn()
    tcp.next_seq["server"] = 1000
    steps = [("R", guess), ("SA", 1000)]
    for flags, number in steps if reset_first else reversed(steps):
        tcp.segment(flags, by="server", seq=number - tcp.next_seq["server"])
    tcp.segment("A", ack=guess - tcp.next_seq["server"])
    assert ends(capture, "verified") == [(False,)]


@pytest.mark.parametrize("flags", ["PA", "FA", "R"])
def test_blind_forgeries_do_not_change_a_verified_connection(flags):
    capture = Capture()
    tcp = talked(capture.tcp(A, B, 80))
    real = dict(tcp.next_seq)
    tcp.segment(flags, 5, seq=10**9, ack=10**9).next_seq = real
    tcp.send(1)
    assert ends(capture, "flag", "src_bytes", "dst_bytes", "unanswered_segments") == [("S1", 11, 20, 1)]


def test_a_connection_is_followed_after_both_sides_went_on_unseen():
    capture = Capture()
    tcp = capture.tcp(A, B, 80).handshake()
    tcp.next_seq = {side: number + 10**7 for side, number in tcp.next_seq.items()}
    tcp.close()
    assert ends(capture, "flag", "src_bytes", "dst_bytes") == [("SF", 10**7, 10**7)]


OUTCOME = ("src_ip", "sender_ip", "flag", "src_bytes", "dst_bytes", "trust", "opening", "greeted", "ts")


@pytest.mark.parametrize("port", [21, 5000])
@pytest.mark.parametrize(
    ("script", "moved"),
    [
        (lambda t: t.handshake().reply(8).send(5).close(), 3),
        (lambda t: t.handshake().reset(), 3),
        (lambda t: t.refused(), 2),
        (lambda t: t.syn().segment("SA", by="server").segment("R"), 2),
        (lambda t: t.segment("S", 30).segment("SA", by="server").segment("A").reply(8).close(), 3),
    ],
)
def test_a_handshake_stored_in_any_order_gives_the_same_connection(script, moved, port):
    capture = Capture()
    script(capture.tcp(A, B, port))
    frames, expected = frames_of(capture), ends(capture, *OUTCOME, "elapsed")
    for order in permutations(frames[:moved]):
        assert ends(pcap([*order, *frames[moved:]]), *OUTCOME, "elapsed") == expected


@pytest.mark.parametrize("ahead", [A, B])
def test_one_tap_that_runs_ahead_of_the_other_does_not_hide_the_handshake(ahead):
    capture = Capture()
    capture.tcp(A, B, 21).handshake().reply(8).send(5).reply(7).close()
    frames = sorted((frame for _, frame in frames_of(capture)), key=lambda f: Ether(f)[IP].src != ahead)
    assert ends(pcap(frames), *OUTCOME[:6]) == [(A, A, "SF", 5, 15, 2)]


@pytest.mark.parametrize("guess", [-1, 1, 10**9])
def test_a_wrong_acknowledgement_proves_nothing_in_any_order(guess):
    capture = Capture()
    capture.tcp(A, B, 22).syn().segment("SA", by="server").segment("A", ack=guess).segment(
        "A", ack=guess + 2 * guess
    )
    for order in permutations(frames_of(capture)):
        assert set(ends(pcap(order), "trust")) == {(0,)}


def answered_with(numbers, taken):
    capture = Capture()
    tcp = capture.tcp(A, B, 23)
    start = tcp.next_seq["client"]
    for number in numbers:
        tcp.next_seq = {"client": start, "server": number}
        tcp.syn().segment("SA", by="server").wait(1)
    tcp.next_seq["server"] = taken + 1
    tcp.segment("A").reply(20).close()
    return ends(capture, "flag", "src_bytes", "dst_bytes", "trust")


@pytest.mark.parametrize("numbers", [(5000, 15 * 10**8), (5000, 5010), (5000, 4000), (7, 3 * 10**9, 90_000)])
def test_the_syn_ack_that_the_client_goes_on_with_starts_the_servers_stream(numbers):
    for taken in numbers:
        assert answered_with(numbers, taken) == [("SF", 0, 20, 2)]


@pytest.mark.parametrize("taken", [15 * 10**8, 3 * 10**9])
def test_a_second_syn_ack_that_the_capture_missed_adds_no_bytes(taken):
    assert answered_with([5000], taken) == [("SF", 0, 20, 1)]


@pytest.mark.parametrize("start", [talked, lambda t: t.send(10).reply(20)])
@pytest.mark.parametrize(
    ("flags", "size", "offsets"),
    [
        ("A", 0, {"ack": 10**9}),
        ("A", 0, {"seq": 10**9}),
        ("PA", 5, {"seq": 10**7}),
        ("FA", 0, {"seq": 10**9}),
        ("SA", 0, {"seq": 10**9, "by": "server"}),
    ],
)
def test_a_stray_number_adds_no_bytes_even_when_repeated(start, flags, size, offsets):
    capture = Capture()
    tcp = start(capture.tcp(A, B, 80))
    real = dict(tcp.next_seq)
    for _ in range(2):
        tcp.segment(flags, size, **offsets).next_seq = dict(real)
    tcp.send(1)
    assert ends(capture, "src_bytes", "dst_bytes") == [(11, 20)]


def test_a_flood_of_random_numbers_is_not_gigabytes():
    chance, frame = random.Random(0), bytes(IP(src=A, dst=B) / TCP(flags="A"))
    flood = [frame[:24] + chance.randbytes(8) + frame[32:] for _ in range(20_000)]
    assert ends(pcap(flood, link=101), "src_bytes")[0][0] < 10**7
