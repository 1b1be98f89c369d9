import gzip

import pytest

from sentinel import SentinelError
from sentinel_flows.argus import Argus
from tests.sentinel_flows.flows import (
    A6,
    ACK,
    FIN,
    PSH,
    RST,
    START,
    SYN,
    A,
    B,
    has,
    one,
    pick,
    read,
    run,
    saved,
    traffic,
)

CTU = "StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,sTos,dTos,TotPkts,TotBytes,SrcBytes,Label\n"
UTC = Argus(timezone="UTC")


def line(proto="tcp", ports=(40000, 80), arrow="   ->", state="S_RA", counts="2,134,74", time=START):
    return f"{time},0.5,{proto},{A},{ports[0]},{arrow},{B},{ports[1]},{state},0,0,{counts},flow=Botnet\n"


def parsed(source=UTC, **changes):
    (row,), _ = read(source, saved(CTU + line(**changes)))
    return row


@pytest.fixture
def binary(tmp_path):
    run("argus", "-X", "-A", "-r", traffic(), "-w", tmp_path / "flows.argus")
    return tmp_path / "flows.argus"


def test_a_binary_file_gives_what_the_capture_held(binary):
    rows, skipped = read(Argus(), binary.rename("-w x or tcp"))
    assert (len(rows), skipped) == (6, {})
    web = one(rows, dst_port=80)
    has(web, ts=START + 0.25, src_ip=B, orig_packets=6, resp_packets=4, orig_bytes=100, resp_bytes=300)
    has(web, orig_ip_bytes=340, resp_ip_bytes=460, orig_flags=FIN | SYN | PSH | ACK, one_way=False)
    has(one(rows, dst_port=81), orig_flags=SYN, resp_flags=RST | ACK)
    has(one(rows, dst_port=53), src_ip=A6, orig_bytes=30, resp_ip_bytes=118, orig_flags=None)
    assert sorted(pick([row for row in rows if row["protocol"] == 1], "src_port", "dst_port")) == [
        (3, 3),
        (8, 0),
    ]


def test_the_csv_of_ra_gives_what_its_binary_file_gives(binary):
    fields = ["+dur", "+spkts", "+sbytes", "+sappbytes", "+dappbytes"]
    text = run("ra", "-X", "-n", "-u", "-Z", "b", "-c", ",", "-s", *fields, "-r", binary)
    assert read(Argus(), saved(text))[0] == read(Argus(), binary)[0]


def test_payload_that_argus_did_not_count_is_unknown(tmp_path):
    run("argus", "-X", "-r", traffic(), "-w", tmp_path / "plain")
    assert set(pick(read(Argus(), "plain")[0], "orig_bytes", "resp_bytes")) == {(None, None)}


def test_a_compressed_or_cut_binary_file_keeps_its_whole_records(binary):
    whole, _ = read(Argus(), binary)
    assert read(Argus(), saved(gzip.compress(binary.read_bytes()))) == (whole, {})
    assert read(Argus(), saved(binary.read_bytes()[:-140])) == (whole[:-1], {"cut short": 1})


def test_a_binary_file_without_ra_says_what_to_install(binary, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SentinelError, match="argus-client"):
        read(Argus(), binary)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ("2,134,74", (1, 1, 2, 60, 46)),
        ("3,222,222", (3, 0, 3, 180, 0)),
        ("10,3000,1000", (None, None, 10, 930, 1930)),
        ("2,100,60", (1, 1, 2, 60, 40)),  # too small to have Ethernet headers
    ],
)
def test_packets_are_told_apart_only_where_the_totals_prove_it(counts, expected):
    names = "orig_packets", "resp_packets", "packets", "orig_ip_bytes", "resp_ip_bytes"
    assert pick([parsed(counts=counts)], *names) == [expected]


@pytest.mark.parametrize(
    ("state", "arrow", "counts", "expected"),
    [
        ("REQ", "->", "1,74,74", "S0"),
        ("RST", "->", "2,134,74", "REJ"),
        ("RST", "->", "9,900,400", None),
        ("FIN", "->", "9,900,400", "SF"),
        ("CON", "->", "9,900,400", "S1"),
        ("CON", "<?>", "9,900,400", "OTH"),
        ("sSEfF", "->", "9,900,400", "SF"),
    ],
)
def test_a_state_word_gives_a_state_and_no_flags(state, arrow, counts, expected):
    has(parsed(state=state, arrow=arrow, counts=counts), state=expected, orig_flags=None, resp_flags=None)


def test_one_tiny_packet_does_not_hide_the_ethernet_that_argus_saw():
    log = CTU.replace("Label", "Flgs") + (line(counts="1,42,42") + line()).replace("flow=Botnet", " e    F")
    assert pick(read(UTC, saved(log))[0], "orig_ip_bytes") == [(28,), (60,)]


def test_a_silent_end_that_ra_guessed_to_be_the_source_is_not_blamed():
    row = parsed(arrow="  <?", state="_FA", counts="1,60,0")
    has(row, src_ip=B, src_port=80, dst_ip=A, orig_packets=1, resp_packets=0, orig_flags=FIN | ACK)


@pytest.mark.parametrize(
    ("proto", "ports", "expected"),
    [
        ("tcp", ("0x9c40", "0x0050"), (6, 40000, 80)),
        ("rtp", (5004, 5006), (17, 5004, 5006)),
        ("icmp", ("0x0103", "0x97af"), (1, 3, 1)),
        ("icmp", ("0x0008", "0x0001"), (1, 8, 0)),
        ("ipv6-icmp", (1, 4), (58, 1, 4)),
        ("esp", ("", "0x20200101"), (50, None, None)),
    ],
)
def test_ports_and_icmp_types_are_normalised(proto, ports, expected):
    assert pick([parsed(proto=proto, ports=ports)], "protocol", "src_port", "dst_port") == [expected]


@pytest.mark.parametrize(
    ("source", "time"),
    [
        (UTC, "2023/11/14 22:13:20.250000"),
        (UTC, "2023-11-14.22:13:20.25"),
        (UTC, "2023-11-15T00:13:20.250+0200"),
        (UTC, "1700000000.250000"),
        (Argus(timezone="Europe/Prague"), "2023/11/14 23:13:20.250000"),
        (Argus("UTC", "%D %T.%f"), "11/14/23 22:13:20.250000"),
    ],
)
def test_each_way_of_writing_a_time_gives_the_same(source, time):
    assert parsed(source, time=time)["ts"] == START + 0.25


@pytest.mark.parametrize("time", ["22:13:20.250000", "01/02/2023 22:13:20", "2023/02/30 22:13:20", "1.7E+09"])
def test_a_time_that_is_not_certain_is_refused_with_the_fix(time):
    with pytest.raises(SentinelError, match=r"StartTime.*argus\.time_format"):
        parsed(time=time)


def test_records_that_are_no_connections_are_counted_and_labels_pass():
    others = line("man") + line("arp") + line("llc").replace(A, "00:15:17:2c:e5:2d") + line("ipx/spx")
    rows, skipped = read(UTC, saved(CTU + others + line()), keep=["label", "absent"])
    assert pick(rows, "label") == [("flow=Botnet",)]
    assert skipped == {"about Argus itself": 1, "not IP": 3}


def test_a_missing_column_is_named():
    with pytest.raises(SentinelError, match='lacks the column "DstAddr"'):
        read(UTC, saved(CTU.replace("DstAddr,", "")))


def test_the_public_sample_is_read_whole(public):
    rows, skipped = read(UTC, public / "intrusions/flow-logs/argus-slips-test2.binetflow.gz")
    assert (len(rows), skipped) == (6751, {})
