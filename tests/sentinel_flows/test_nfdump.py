import gzip
from pathlib import Path

import pytest

from sentinel import SentinelError
from sentinel_flows.nfdump import Nfdump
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

UTC = Nfdump(timezone="UTC")
OLD = "ts,te,td,sa,da,sp,dp,pr,flg,fwd,stos,ipkt,ibyt,opkt,obyt\n"
FOOTER = "Summary\nflows,bytes,packets,avg_bps,avg_pps,avg_bpp\n1,60,1,0,0,60\n"
NEW = "firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows\n"


def old(flags="......S.", back="0,0"):
    return f"2023-11-14 22:13:20,2023-11-14 22:13:21,1.250,{A},{B},40000,80,TCP,{flags},0,0,1,60,{back}\n"


@pytest.fixture
def binary(tmp_path):
    (tmp_path / "flows").mkdir()
    run("nfpcapd", "-r", traffic(), "-w", tmp_path / "flows")
    return next(tmp_path.glob("flows/nfcapd.2*"))


def test_a_binary_file_gives_what_the_capture_held(binary):
    rows, skipped = read(Nfdump(), binary.rename("-w x:y or port 1"))
    assert (len(rows), skipped) == (10, {})
    web = one(rows, dst_port=80)
    has(web, ts=START + 0.25, duration=2.03, src_ip=B, orig_packets=6, orig_ip_bytes=340, resp_packets=None)
    has(web, orig_flags=FIN | SYN | PSH | ACK, one_way=True)
    has(one(rows, src_port=81), orig_flags=RST | ACK)
    has(one(rows, dst_port=53), src_ip=A6, orig_flags=None)
    icmp = pick([row for row in rows if row["protocol"] == 1], "src_port", "dst_port")
    assert sorted(icmp) == [(0, 0), (3, 3), (8, 0)]


@pytest.mark.parametrize("quiet", [(), ("-q",)])
def test_the_csv_gives_what_the_binary_file_gives(binary, quiet):
    rows, skipped = read(Nfdump(), saved(run("nfdump", "-r", binary, "-o", "csv", *quiet)))
    names = "src_ip", "dst_ip", "protocol", "src_port", "dst_port", "duration", "orig_ip_bytes"
    whole, _ = read(Nfdump(), binary)
    assert (pick(rows, *names), skipped) == (pick(whole, *names), {})
    assert [int(row["ts"]) for row in rows] == [int(row["ts"]) for row in whole]


def test_a_binary_file_that_is_compressed_cut_or_unfinished_keeps_its_whole_records(binary):
    data, (whole, _) = binary.read_bytes(), read(Nfdump(), binary)
    appendix = int.from_bytes(data[24:32], "little")
    assert read(Nfdump(), saved(gzip.compress(data))) == (whole, {})
    assert read(Nfdump(), saved(data[:-1])) == (whole, {})
    assert read(Nfdump(), saved(data[: appendix - 1])) == (whole[:-1], {"cut short": 1})
    assert (
        read(Nfdump(), saved(data[:18] + bytes(2) + data[20:24] + bytes(8) + data[32:appendix]))[0] == whole
    )
    assert read(Nfdump(), saved(data[:20])) == ([], {"cut short": 1})


def test_a_binary_file_without_nfdump_says_what_to_install(binary, monkeypatch):
    monkeypatch.setenv("PATH", str(Path.cwd()))
    with pytest.raises(SentinelError, match=r"`nfdump`.*not installed"):
        read(Nfdump(), binary)


def test_the_new_layout_has_milliseconds_and_no_flags():
    lines = f"2023-11-14 22:13:20.250,9.000,6,{A},40000,{B},80,6,693,1\n"
    lines += f"2023-11-14 22:13:21.000,0.000,1,{A},0,{B},3.10,1,56,1\n"
    (web, error), _ = read(UTC, saved(NEW + lines))
    has(web, ts=START + 0.25, duration=9, orig_packets=6, orig_ip_bytes=693, orig_flags=None)
    has(error, src_port=3, dst_port=10)


@pytest.mark.parametrize(
    ("flags", "bits"), [(".AP.SF", 27), ("CE....S.", 194), ("  0xc2", 194), ("......", None)]
)
def test_flags_are_read_in_each_spelling_and_unknown_if_never_given(flags, bits):
    rows, skipped = read(UTC, saved(OLD + old(flags) + FOOTER))
    assert (pick(rows, "orig_flags"), skipped) == ([(bits,)], {})


def test_a_record_with_both_directions_is_not_paired_again():
    (row,), _ = read(UTC, saved(OLD + old("...A.RS.", back="1,40")))
    has(row, one_way=False, resp_packets=1, resp_ip_bytes=40, orig_flags=None)


def test_a_footer_that_a_spreadsheet_padded_is_no_record():
    padded = "".join(line + "," * (14 - line.count(",")) + "\n" for line in FOOTER.split())
    assert read(UTC, saved(OLD + old() + padded)) == read(UTC, saved(OLD + old()))


def test_the_zone_that_is_assumed_is_named_once(caplog):
    caplog.set_level("INFO")
    read(UTC, saved(OLD + old()))
    assert not caplog.text
    read(Nfdump(), "log", "log")
    assert caplog.text.count("nfdump.timezone") == 1


def test_an_export_without_flows_is_empty():
    assert read(UTC, saved(OLD + "No matching flows\n" + FOOTER)) == ([], {})


def test_an_aggregated_export_names_what_it_lacks():
    with pytest.raises(SentinelError, match='lacks the column "srcAddr"'):
        read(UTC, saved("firstSeen,duration,proto,packets,bytes,bps,bpp,flows\n"))


def test_the_public_sample_adds_up_to_its_footer(public):
    rows, skipped = read(UTC, public / "intrusions/flow-logs/nfdump-slips.csv.gz")
    sums = [sum(row[name] for row in rows) for name in ("orig_ip_bytes", "orig_packets")]
    assert (len(rows), sums, skipped) == (4593, [241025, 4652], {})
