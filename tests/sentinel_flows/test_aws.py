import gzip
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentinel import SentinelError
from sentinel_flows.aws import DEFAULT, Aws, duplicates
from tests.sentinel_flows.flows import A6, ACK, B6, FIN, RST, START, SYN, A, B, has, pick, read, saved

HEADER = DEFAULT + "\n"
CUSTOM = "interface-id start end srcaddr dstaddr pkt-srcaddr pkt-dstaddr protocol bytes packets tcp-flags"
TWICE = "also logged by another interface"


def line(interface=1, at=0, ends=(A, B), ports="40000 22 6", packets=20):
    flow = f"{ends[0]} {ends[1]} {ports} {packets} 4249 {START + at} {START + at + 50}"
    return f"2 012345678901 eni-{interface:017x} {flow} ACCEPT OK\n"


def custom(size=60, packets=1, flags=2, via=B, interface=1):
    return f"eni-{interface:08x} {START} {START + 5} {A} {via} {A} {B} 6 {size} {packets} {flags}\n"


@pytest.mark.parametrize("before", [HEADER, "", "2023-11-14T22:13:20.000Z "])
def test_the_default_format_is_read_with_or_without_its_header(before):
    (row,), skipped = read(Aws(), saved(before + line(ends=(A6, B6))), keep=["Action"])
    has(row, ts=START, duration=50, src_ip=A6, dst_port=22, protocol=6, one_way=True, Action="ACCEPT")
    has(row, orig_packets=20, orig_ip_bytes=4249, orig_flags=None)
    assert not skipped


def test_lines_without_data_are_counted_even_if_they_come_first():
    empty = f"2 unknown eni-0a1b2c3d - - - - - - - {START} {START + 60} - "
    rows, skipped = read(Aws(), saved(f"{empty}NODATA\n{empty}NODATA\n{empty}SKIPDATA\n{line()}"))
    assert (len(rows), {cause.split()[-1]: n for cause, n in skipped.items()}) == (
        1,
        {"(NODATA)": 2, "(SKIPDATA)": 1},
    )


def test_icmp_has_no_type_since_aws_logs_none():
    has(read(Aws(), saved(line(ports="0 0 1")))[0][0], protocol=1, src_port=None, dst_port=None)


def test_a_custom_format_needs_its_header_or_the_setting():
    expected = read(Aws(), saved(f"{CUSTOM}\n{custom()}"))
    assert read(Aws(" ".join(f"${{{name}}}" for name in CUSTOM.split())), saved(custom())) == expected
    with pytest.raises(SentinelError, match=r"aws\.format"):
        read(Aws(), "log")


def test_a_missing_field_is_named():
    with pytest.raises(SentinelError, match='lacks the column "protocol"'):
        read(Aws(), saved(HEADER.replace("protocol ", "")))


@pytest.mark.parametrize(
    ("size", "packets", "flags", "expected"),
    [
        (180, 3, SYN, SYN),
        (80, 2, SYN | RST, SYN | RST),
        (40, 1, FIN, FIN),
        (1260, 17, SYN | FIN, SYN | FIN | ACK),
        (9000, 9, SYN, SYN | ACK),
        (40, 1, 0, None),
    ],
)
def test_a_session_gets_the_ack_that_aws_leaves_out_and_a_probe_does_not(size, packets, flags, expected):
    assert read(Aws(), saved(f"{CUSTOM}\n{custom(size, packets, flags)}"))[0][0]["orig_flags"] == expected


def test_a_flow_through_a_gateway_counts_once_with_its_true_ends():
    rows, skipped = read(Aws(), saved(f"{CUSTOM}\n{custom(via='10.0.0.9', interface=2)}{custom()}"))
    assert (pick(rows, "src_ip", "dst_ip"), skipped) == ([(A, B)], {TWICE: 1})


@pytest.mark.parametrize("batch", [1, 1000])
def test_a_flow_that_two_interfaces_log_counts_once_across_an_s3_folder(batch, monkeypatch):
    monkeypatch.setattr(duplicates, "BATCH", batch)
    paths = []
    for account, late in (1, 0), (2, 17):
        Path(f"AWSLogs/{account}").mkdir(parents=True)
        for minute in 0, 1:
            text = HEADER + line(account, minute * 60 + late, packets=20 + account)
            name = f"AWSLogs/{account}/{account}_vpcflowlogs_eu-west-1_fl-1_20231114T221{minute}Z_ab.log.gz"
            paths.append(saved(gzip.compress(text.encode()), name))
    others = line(2, 5000) + line(2, 0, ends=(B, A), ports="22 40000 6")
    rows, skipped = read(Aws(), *paths, saved(others))
    assert sorted(pick(rows, "ts", "orig_packets")) == [
        (START, 20),
        (START, 21),
        (START + 60, 21),
        (START + 5000, 20),
    ]
    assert skipped == {TWICE: 2}


@given(
    st.lists(st.tuples(st.integers(1, 2), st.integers(0, 2), st.integers(0, 600)), min_size=1),
    st.integers(1, 9),
)
def test_no_flow_is_lost_and_one_interface_never_hides_its_own_records(flows, size):
    def kept(flows):
        columns = {"ts": [float(START + at) for *_, at in flows], "duration": [30.0] * len(flows)}
        columns |= {name: [port for _, port, _ in flows] for name in duplicates.FLOW}
        table = pa.table({**columns, duplicates.OBSERVER: [str(flow[0]) for flow in flows]})
        spans = duplicates.Spans()
        answers = [keep for at in range(0, len(flows), size) for keep in spans.admit(table.slice(at, size))]
        return [flow for flow, keep in zip(flows, answers, strict=True) if keep]

    left = kept(flows)
    assert {port for _, port, _ in left} == {port for _, port, _ in flows}
    alone = [(1, port, at) for _, port, at in flows]
    assert kept(alone) == alone


def test_the_cap_on_remembered_flows_is_named_when_it_bites(monkeypatch, caplog):
    monkeypatch.setattr(duplicates, "MAX_SPANS", 2)
    assert len(read(Aws(), saved("".join(line(ports=f"{port} 22 6") for port in range(5))))[0]) == 5
    assert "may count twice" in caplog.text


def test_parquet_gives_what_text_gives():
    values = [int(value) if value.isdigit() else value for value in line().split()]
    pq.write_table(
        pa.Table.from_pylist([dict(zip(DEFAULT.replace("-", "_").split(), values, strict=True))]),
        "log.parquet",
    )
    assert read(Aws(), "log.parquet") == read(Aws(), saved(line()))
