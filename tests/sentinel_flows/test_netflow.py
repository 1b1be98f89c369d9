import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.all import IP, UDP, Ether, fragment

from sentinel import InputFile
from sentinel.testing import Capture
from sentinel_flows.netflow import Netflow, decoder, early
from tests.sentinel_flows.exports import (
    COLLECTOR,
    EXPORTER,
    FLOW,
    REVERSE,
    VARIABLE,
    a_set,
    captured,
    data,
    decoded,
    flow,
    ipfix,
    options,
    template,
    v5,
    v9,
)
from tests.sentinel_flows.flows import (
    A6,
    ACK,
    B6,
    RST,
    START,
    SYN,
    A,
    B,
    has,
    pick,
    read,
    run,
    saved,
    traffic,
)

NTP = (START + 2_208_988_800) << 32
NO_TEMPLATE = "without a template (sets of records)"


def with_fields(fields, values, version=10, base=None, **settings):
    message = ipfix if version == 10 else v9
    sets = template(FLOW + fields, version=version), data(FLOW + fields, (base or flow()) + values)
    (row,), skipped = decoded(message(*sets), **settings)
    assert not skipped
    return row


def test_a_v5_record_is_one_way_and_dated_from_the_uptime():
    (row,), _ = decoded(v5(80))
    has(row, ts=START - 10, duration=2.5, src_ip=A, dst_ip=B, src_port=40000, dst_port=80, one_way=True)
    has(row, orig_packets=3, orig_ip_bytes=180, orig_flags=SYN, orig_bytes=None, resp_packets=None)


def test_a_flow_across_the_uptimes_wrap_keeps_its_times():
    (row,), _ = decoded(v5(80, uptime=1000, first=2**32 - 2000, last=500))
    has(row, ts=START - 3, duration=2.5)


@pytest.mark.parametrize(
    ("fields", "values"),
    [
        ([(150, 4), (151, 4)], [START - 10, START - 8]),
        ([(152, 8), (153, 8)], [START * 1000 - 10_000, START * 1000 - 8000]),
        ([(154, 8), (155, 8)], [NTP - (10 << 32), NTP - (8 << 32)]),
        ([(156, 8), (157, 8)], [NTP - (10 << 32), NTP - (8 << 32)]),
        ([(158, 4), (159, 4)], [10_000_000, 8_000_000]),
        ([(22, 4), (21, 4), (160, 8)], [90_000, 92_000, START * 1000 - 100_000]),
        ([(151, 4), (161, 4)], [START - 8, 2000]),
    ],
)
def test_each_kind_of_time_field_gives_the_same(fields, values):
    has(with_fields(fields, values), ts=START - 10, duration=2)


def test_an_options_record_gives_the_boot_time_and_the_sampling(caplog):
    about, timed = [(143, 4), (160, 8), (305, 2), (306, 2)], [*FLOW, (22, 4), (21, 4)]
    first = ipfix(options(about), data(about, [1, START * 1000 - 100_000, 1, 99], number=300))
    rows, skipped = decoded(first, ipfix(template(timed), data(timed, [*flow(), 90_000, 92_000]), sequence=1))
    assert (pick(rows, "ts", "orig_packets"), skipped) == ([(START - 10, 3)], {})
    assert caplog.text.count("1 packet in 100") == 1


def test_v9_options_and_v5_headers_tell_of_sampling(caplog):
    about = [(1, 4), (34, 4)]
    decoded(v9(options(about, version=9), data(about, [1, 64], number=300)), v5(80, sampling=0x4000 + 32))
    assert "1 packet in 64" in caplog.text
    assert "1 packet in 32" in caplog.text


def test_v9s_whole_seconds_do_not_reorder_flows():
    fields = [*FLOW, (22, 4)]
    first = v9(template(fields, version=9), data(fields, [*flow(), 5000]), uptime=100_000)
    (one, other), _ = decoded(first, v9(data(fields, [*flow(), 5010]), uptime=100_900, sequence=1))
    assert other["ts"] - one["ts"] == pytest.approx(0.01, abs=1e-4)


@given(st.lists(st.tuples(st.integers(0, 600), st.integers(0, 300)), min_size=1, max_size=8))
def test_variable_and_enterprise_fields_do_not_move_the_others(lengths):
    fields = [(96, VARIABLE), (8, 4, 9), *FLOW, (1, VARIABLE, 35632)]
    rows = [[b"\xff" * one, "10.9.9.9", *flow(at), b"y" * other] for at, (one, other) in enumerate(lengths)]
    found, skipped = decoded(ipfix(template(fields), data(fields, *rows)))
    assert pick(found, "src_ip", "dst_port", "orig_ip_bytes") == [(A, at, 180) for at in range(len(rows))]
    assert not skipped


def test_a_template_with_room_for_both_ip_versions_gives_the_one_in_use():
    assert with_fields([(27, 16), (28, 16)], [A6, B6])["src_ip"] == A6
    assert with_fields([(27, 16), (28, 16)], ["::", "::"])["src_ip"] == A


@pytest.mark.parametrize(
    ("fields", "values", "port"),
    [([], [], 0x301), ([(32, 2)], [0x301], 0), ([(32, 2)], [0], 0x301), ([(176, 1), (177, 1)], [3, 1], 0)],
)
def test_icmp_type_and_code_are_found_wherever_they_are_sent(fields, values, port):
    has(with_fields(fields, values, base=flow(port, 1, 0)), src_port=3, dst_port=1)


def test_a_biflow_has_both_sides_and_its_opener_first():
    fields = [(6, 2), (6, 2, REVERSE), (2, 4, REVERSE), (1, 4, REVERSE)]
    row = with_fields(fields, [SYN, RST | ACK, 1, 40], base=flow(40000, sport=20))
    has(row, src_ip=A, one_way=False, resp_packets=1, resp_ip_bytes=40, resp_flags=RST | ACK)
    row = with_fields(fields, [RST | ACK, SYN, 1, 40])
    has(row, src_ip=B, src_port=80, orig_packets=1, resp_packets=3, orig_flags=SYN)
    assert with_fields([*fields, (239, 1)], [ACK, ACK, 1, 40, 2])["src_ip"] == B


def test_out_counters_are_answers_only_where_they_differ():
    has(with_fields([(24, 4), (23, 4)], [2, 900], 9), one_way=False, resp_packets=2, resp_ip_bytes=900)
    has(with_fields([(24, 4), (23, 4)], [3, 180], 9), one_way=True, resp_packets=None)


def test_flags_that_an_exporter_never_fills_in_are_unknown():
    fields = [*FLOW, (6, 1)]
    rows, _ = decoded(ipfix(template(fields), data(fields, *([*flow(), flags] for flags in (0, SYN, 0)))))
    assert pick(rows, "orig_flags") == [(None,), (SYN,), (0,)]


def test_a_firewalls_flow_counts_once():
    fields = [*FLOW[:5], (233, 1), (231, 4), (232, 4)]
    events = data(fields, [*flow()[:5], 1, 0, 0], [*flow()[:5], 2, 100, 300])
    rows, skipped = decoded(v9(template(fields, version=9), events))
    assert pick(rows, "orig_bytes", "resp_bytes", "one_way") == [(100, 300, False)]
    assert skipped == {"only announcing a flow": 1}


def test_templates_belong_to_their_exporter_and_domain_and_can_be_replaced():
    turned = [FLOW[1], FLOW[0], *FLOW[2:]]
    rows, skipped = decoded(
        ipfix(template(FLOW)),
        ipfix(template(turned), domain=2),
        ipfix(data(FLOW, flow(1))),
        ipfix(data(FLOW, flow(2)), domain=2),
        ("203.0.113.9", ipfix(data(FLOW, flow(3)))),
        ipfix(a_set(2, b"\1\0\0\0"), template(turned), data(FLOW, flow(4)), sequence=1),
    )
    assert (pick(rows, "dst_port", "src_ip"), skipped) == ([(1, A), (2, B), (4, B)], {NO_TEMPLATE: 1})


def test_data_before_its_template_waits_for_it_but_not_for_ever():
    late = v9(template(FLOW, version=9), sequence=1)
    assert len(decoded(v9(data(FLOW, flow())), late)[0]) == 1
    assert decoded(v9(data(FLOW, flow()), time=START - 7200), late) == ([], {NO_TEMPLATE: 1})


def test_every_table_has_a_cap_and_counts_what_it_drops(monkeypatch):
    monkeypatch.setattr(early, "MAX_BYTES", 2500)
    monkeypatch.setattr(decoder, "MAX_TEMPLATES", 3)
    monkeypatch.setattr(decoder, "MAX_DOMAINS", 3)
    waiting = [ipfix(data(FLOW, flow(port))) for port in range(5)]
    rows, skipped = decoded(*waiting, *(ipfix(template(FLOW), domain=domain) for domain in range(5)))
    assert pick(rows, "dst_port") == [(3,), (4,)]
    assert skipped == {NO_TEMPLATE: 3, "over the limit (templates)": 2}


@pytest.mark.parametrize(
    ("sequences", "lost"),
    [((0, 2, 4), 0), ((0, 2, 10), 6), ((0, 4, 2, 6), 0), ((2**32 - 2, 0), 0), ((5000, 0, 2), 0)],
)
def test_gaps_are_counted_but_not_reordering_wraps_or_restarts(sequences, lost):
    _, skipped = decoded(*(v5(80, 81, sequence=sequence) for sequence in sequences))
    assert skipped == ({"lost on the way": lost} if lost else {})


def test_v9_counts_lost_datagrams_and_ipfix_lost_records():
    sets = data(FLOW, flow(), flow())
    _, skipped = decoded(
        *(v9(template(FLOW, version=9), sets, sequence=sequence) for sequence in (1, 2, 4)),
        *(ipfix(template(FLOW), sets, sequence=sequence) for sequence in (0, 2, 9)),
    )
    assert skipped == {"lost on the way (datagrams)": 1, "lost on the way": 5}


def test_a_datagram_that_is_seen_twice_counts_once():
    assert decoded(v5(80), v5(80)) == (decoded(v5(80))[0], {"received twice (messages)": 1})


@pytest.mark.parametrize(("clock", "live"), [(200, False), (4_000_000_000, False), (START + 3600, True)])
def test_an_absurd_clock_is_named_and_corrected(clock, live, caplog):
    (row,), _ = decoded(v5(80, time=clock), live=live)
    assert row["ts"] == START - 10
    assert f"{EXPORTER} said that it was" in caplog.text


def test_one_record_from_the_future_is_named_and_moved(caplog):
    has(with_fields([(150, 4), (151, 4)], [START + 9000, START + 9002]), ts=START - 2, duration=2)
    assert "far from their export" in caplog.text


VARIED = [*FLOW, (82, VARIABLE), (152, 8), (153, 8), (2, 4, REVERSE), (6, 1)]
SOUND = [
    v5(80, 81),
    v9(template(FLOW, version=9), options([(1, 4), (34, 4)], version=9), data(FLOW, flow(), flow())),
    ipfix(template(VARIED), data(VARIED, *[[*flow(), b"eth0", START * 1000, START * 1000, 1, 2]] * 2)),
    ipfix(options([(143, 4), (160, 8)]), data([(143, 4), (160, 8)], [1, 5], number=300)),
]


@st.composite
def damaged(draw):
    message = bytearray(draw(st.sampled_from(SOUND)))
    for _ in range(draw(st.integers(0, 4))):
        message[draw(st.integers(0, len(message) - 1))] = draw(st.sampled_from([0, 1, 4, 8, 128, 255]))
    return bytes(message[: draw(st.none() | st.integers(0, len(message)))]) + draw(st.binary(max_size=3))


@settings(max_examples=200)
@pytest.mark.filterwarnings("error")
@given(st.lists(damaged(), max_size=6))
def test_damaged_datagrams_give_sane_records_and_harm_no_other_exporter(messages):
    rows, _ = decoded(*messages, ("203.0.113.9", SOUND[2]), live=True)
    assert rows[-2:] == decoded(SOUND[2])[0]
    for row in rows:
        assert row["ts"] + (row["duration"] or 0) <= START + 121
        assert 0 <= (row["dst_port"] or 0) < 65536


@pytest.mark.parametrize("message", SOUND[:3])
def test_a_cut_datagram_keeps_its_whole_records(message):
    assert decoded(message[:-5]) == (decoded(message)[0][:1], {"malformed (messages)": 1})


def test_an_ipfix_file_keeps_its_whole_records_when_cut():
    file = ipfix(template(FLOW)) + b"".join(
        ipfix(data(FLOW, flow(n), flow()), sequence=2 * n) for n in range(3)
    )
    whole, skipped = read(Netflow(), saved(gzip.compress(file)))
    assert (len(whole), skipped) == (6, {})
    assert read(Netflow(), saved(file[:-1])) == (whole[:-1], {"cut short": 1})
    assert read(Netflow(), saved(file + b"something else")) == (whole, {"malformed (messages)": 1})


@pytest.mark.parametrize("ends", [(EXPORTER, COLLECTOR), (A6, B6)])
def test_a_split_capture_of_exports_is_read_as_one(ends):
    first = captured(ipfix(template(FLOW)), ends=ends)
    first.udp(*ends, 2055, at=1).send(v5(22)).unreachable()
    second = captured(ipfix(data(FLOW, flow())), ends=ends)
    rows, skipped = read(Netflow(), first.write("1.pcap"), second.write("2.pcap"))
    assert (pick(rows, "dst_port"), skipped) == ([(22,), (80,)], {})


def test_a_pcapng_capture_with_fragments_is_read():
    capture = captured(ipfix(template(FLOW)))
    large = (
        IP(src=EXPORTER, dst=COLLECTOR) / UDP(sport=50000, dport=2055) / ipfix(data(FLOW, *[flow()] * 200))
    )
    for piece in fragment(large):
        capture.frame(1, bytes(Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") / piece))
    run("editcap", "-F", "pcapng", capture.write("a.pcap"), "a.pcapng")
    assert len(read(Netflow(), "a.pcapng")[0]) == 200


def test_an_ordinary_capture_is_not_taken_for_exports_even_if_it_holds_some():
    mixed = captured(*(v5(80, sequence=n) for n in range(5)))
    mixed.tcp(A, B, 22, at=1).handshake().send(50).close()
    dns = Capture()
    dns.udp(A, B, 53).send(b"\0\x09\1\0\0\1" + bytes(6) + b"\7example\3org\0\0\1\0\1")
    for path in traffic(), mixed.write("mixed"), dns.write("dns"), Capture().write("empty"):
        assert not Netflow().carried_in(InputFile.at(path))


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), max_size=5), st.integers(0, 300))
def test_a_damaged_head_is_judged_without_a_crash(tmp_path_factory, changes, size):
    path = captured(v5(80), SOUND[1]).write(tmp_path_factory.getbasetemp() / "head")
    head = bytearray(path.read_bytes())
    for at, value in changes:
        head[at] = value
    assert Netflow().carried_in(InputFile(path, bytes(head[:size]), None)) <= (size > 80)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("ipfix-akvorado.pcap", 8),
        ("ipfix-cesnet.ipfix", 3979),
        ("netflow-v5-akvorado.pcap", 29),
        ("netflow-v9-akvorado.pcap", 21),
    ],
)
def test_the_public_samples_are_read_whole(public, name, count):
    rows, skipped = read(Netflow(), public / "intrusions/flow-logs" / name)
    assert (len(rows), skipped) == (count, {})


def test_a_capture_without_its_templates_says_so(caplog):
    assert read(Netflow(), captured(v9(data(FLOW, flow()))).write("a.pcap")) == ([], {NO_TEMPLATE: 1})
    assert "lacks their templates" in caplog.text
