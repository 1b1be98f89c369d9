import pytest

from sentinel.testing import Capture
from sentinel_behaviour.columns import PROBES

A, B = "192.0.2.1", "198.51.100.1"

KINDS = {
    "served": (lambda c: c.tcp(A, B, 80).handshake().send(9).reply(9).close(), "none", 0),
    "health check": (lambda c: c.tcp(A, B, 80).handshake().reset(), "none", 0),
    "client's side only": (lambda c: c.tcp(A, B, 80).syn().segment("A").segment("PA", 90), "none", 0),
    "mid-stream": (lambda c: c.tcp(A, B, 80).send(10), "none", 0),
    "a download's ACKs alone": (lambda c: c.tcp(A, B, 80).segment("A").segment("A", ack=1400), "none", 0),
    "ACKs of random numbers": (lambda c: c.tcp(A, B, 80).segment("A").segment("A", ack=10**9), "flags", 0),
    "multicast": (lambda c: c.udp(A, "224.0.0.251", 5353).send(40), "none", 0),
    "answered datagram": (lambda c: c.udp(A, B, 53).send(40).reply(80), "none", 0),
    "unanswered": (lambda c: c.tcp(A, B, 80).syn(), "syn", 0),
    "refused": (lambda c: c.tcp(A, B, 80).refused(), "syn", 1),
    "half open": (lambda c: c.tcp(A, B, 80).syn().segment("SA", by="server").segment("R"), "syn", 0),
    "blind handshake": (
        lambda c: c.tcp(A, B, 80).syn().segment("SA", by="server").segment("A", ack=99),
        "syn",
        0,
    ),
    "xmas": (lambda c: c.tcp(A, B, 80).segment("FPU").reset("server"), "flags", 1),
    "ack from a server's port": (lambda c: c.tcp(A, B, 600, sport=80).segment("A"), "flags", 0),
    "a server's late goodbye": (lambda c: c.tcp(A, B, 80).segment("FA", by="server"), "reply", 0),
    "the same from any port": (lambda c: c.tcp(A, B, 8443).segment("FPA", 24, by="server"), "reply", 0),
    "the same from a high port": (lambda c: c.tcp(B, A, 40000, sport=50051).segment("FA"), "reply", 0),
    "closed udp port": (lambda c: c.udp(A, B, 9).send().unreachable(), "udp", 1),
    "from a server's port": (lambda c: c.udp(A, B, 9, sport=53).send(), "udp", 0),
    "ping": (lambda c: c.ping("2001:db8::1", "2001:db8::2").send(), "ping", 0),
    "backscatter": (lambda c: c.tcp(A, B, 80).segment("SA", by="server"), "reply", 0),
    "reflected": (lambda c: c.udp(A, B, 123).reply(468), "reply", 0),
}


@pytest.mark.parametrize("name", KINDS)
def test_each_way_of_leading_nowhere_has_its_kind(rows_of, name):
    script, kind, refused = KINDS[name]
    capture = Capture()
    script(capture)
    first, *errors = rows_of(capture).itertuples()
    assert (first.probe, first.probe_refused) == (kind, refused)
    assert all(error.probe == "none" for error in errors)


def test_an_end_row_has_the_counts_of_its_start_and_they_fall_after_ten_minutes(rows_of):
    capture = Capture()
    for port, at in (1, 0), (2, 1), (2, 2), (3, 300), (4, 601.5):
        capture.udp(A, B, port, at=at).send()
    rows = rows_of(capture)
    assert rows["probed_ports"].tolist() == [1, 2, 2, 3, 3]
    assert rows["pair_probes"].tolist() == [1, 2, 3, 1, 1]


def test_a_sweep_counts_hosts_neighbours_and_the_share_that_failed(rows_of):
    capture = Capture()
    for number in range(1, 5):
        capture.ping(A, f"203.0.113.{number}", at=number).send().reply()
        capture.ping(A, f"198.51.100.{number}", at=number + 0.1).send()
        capture.ping(A, f"198.18.{number}.1", at=number + 0.2).send()
    capture.ping(A, "198.51.100.9", at=9).send()
    last = rows_of(capture).iloc[-1]
    assert (last.probed_hosts, last.probed_neighbours, last.probed_share) == (9, 5, pytest.approx(0.69))


def test_a_scanner_cannot_hide_by_changing_its_address_within_an_ipv6_prefix(rows_of):
    capture = Capture()
    for port in range(1, 30):
        capture.tcp(f"2001:db8:1::{port}", "2001:db8:2::1", port, at=port).syn()
    assert rows_of(capture)["probed_ports"].max() == 29


def test_one_reply_does_not_hide_a_flood_in_one_flow(rows_of):
    capture = Capture()
    flow = capture.udp(A, B, 9000).send(8).reply(8)
    for _ in range(4999):
        flow.send(8)
    assert rows_of(capture)[["probe", "probe_rate"]].to_numpy().tolist() == [["udp", 5000]]


def test_a_traceroute_is_one_port(rows_of):
    capture = Capture()
    for hop in range(90):
        capture.udp(A, B, 33434 + hop, at=hop / 10).send(32)
    assert rows_of(capture)["probed_ports"].max() == 1


def test_a_flood_is_counted_at_its_target_and_a_scan_still_shows_through_it(rows_of):
    capture = Capture()
    for number in range(2000):
        capture.udp(f"198.18.{number >> 8}.{number & 255}", B, 9, at=number / 1000).send(100).send(100)
    for port in range(100):
        capture.tcp(A, B, port, at=2 + port / 1000).syn()
    flood, scan = rows_of(capture).iloc[[1999, -1]].itertuples()
    assert (flood.target_sources, flood.target_packets, flood.target_alike, flood.target_share) == (
        2000,
        4000,
        1,
        1,
    )
    assert scan.probed_ports >= 95


def test_forged_packets_leave_a_real_clients_features_as_they_were(rows_of):
    def visit(forged):
        capture = Capture()
        for number in range(forged):
            capture.tcp(A, B, 80 + number % 50, at=number / 500).syn()
        # The handshake is slow, so the connection starts as a probe.
        capture.tcp(A, B, 80, at=1, sport=999).syn().wait(2).handshake().send(50).reply(500).close()
        return rows_of(capture, event=None).query("verified")[[column.name for column in PROBES]]

    under_attack = visit(1000)
    assert len(under_attack) and under_attack.to_numpy().tolist() == visit(0).to_numpy().tolist()


@pytest.mark.parametrize("asked", [B, "239.255.255.250", "198.51.100.255"])
def test_an_answer_from_another_port_is_no_probe_and_one_to_a_port_that_never_asked_is(rows_of, asked):
    capture = Capture()
    capture.udp(A, asked, 69, sport=50_000).send(20)
    capture.udp(B, A, 50_000, sport=41_000, at=0.1).send(19)
    capture.udp(B, A, 50_001, sport=41_001, at=0.2).send(19)
    assert rows_of(capture)["probe"].tolist()[1:] == ["none", "udp"]


def test_a_flood_is_no_answer_to_a_group(rows_of):
    capture = Capture()
    capture.udp(A, "224.0.0.251", 5353, sport=5353).send(40)
    for number in range(2000):
        capture.udp(f"198.18.{number >> 8}.{number & 255}", A, 5353, at=0.1 + number / 1000).send(100)
    assert rows_of(capture)["target_probes"].max() == 1000


@pytest.mark.parametrize(
    "check",
    [lambda tcp: tcp.syn().segment("SA", by="server").segment("R"), lambda tcp: tcp.handshake().close()],
)
def test_health_checks_are_no_search_even_once_their_services_are_down(rows_of, check):
    capture = Capture()
    for number in range(40):
        for host, port in (f"198.51.100.{number + 2}", 80), (B, 8000 + number):
            check(capture.tcp(A, host, port, at=number / 10))
            capture.tcp(A, host, port, at=10 + number / 10).refused()
    assert rows_of(capture)[["probed_ports", "probed_hosts", "probed_neighbours"]].max().tolist() == [0, 0, 0]


def test_a_client_that_winds_up_old_connections_sweeps_nothing(rows_of):
    capture = Capture()
    for number in range(1, 50):
        capture.tcp(A, f"198.51.100.{number}", 443, at=number / 10).segment("FA").reset("server")
    assert rows_of(capture)["probed_hosts"].max() == 0
