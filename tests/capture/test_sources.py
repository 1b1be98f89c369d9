import gzip
import lzma
import struct
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sentinel
from sentinel import Host, SentinelError
from sentinel.capture.sources import read_capture, read_captures
from sentinel.capture.writer import write_pcapng
from sentinel.testing import Capture
from tests.traffic import START, A, B, ends, frames_of, medley, pcap, saved

FRAMES = [(0.000001, b"a" * 60), (1.5, b"b" * 61), (2.25, b"c" * 1500)]
EXPECTED = [(START * 10**9 + round(at * 1e6) * 1000, data, 1) for at, data in FRAMES]


def listed(batches):
    return [
        (ts, frames.data[offset : offset + size].tobytes(), link)
        for frames in batches
        for ts, offset, size, _, link in frames.index.tolist()
    ]


def block(order, kind, body):
    body += bytes(-len(body) % 4)
    return struct.pack(f"{order}II", kind, len(body) + 12) + body + struct.pack(f"{order}I", len(body) + 12)


def section(order):
    return block(order, 0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1))


def interface(order, link, resolution=6, offset=0):
    return block(order, 1, struct.pack(f"{order}HHIHHB3xHHq", link, 0, 0, 9, 1, resolution, 14, 8, offset))


def packet(order, number, ticks, data):
    return block(
        order, 6, struct.pack(f"{order}5I", number, *divmod(ticks, 2**32), len(data), len(data)) + data
    )


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("nano", [False, True])
def test_pcap_reads_the_same_in_either_byte_order_and_resolution(order, nano):
    assert listed(read_capture(saved(pcap(FRAMES, order=order, nano=nano)))) == EXPECTED


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, lambda b: pa.compress(b, "zstd", True)])
def test_compression_is_known_by_content_and_not_by_name(compress):
    assert listed(read_capture(saved(compress(pcap(FRAMES)), "misnamed.bz2"))) == EXPECTED


def test_pcapng_sections_have_their_own_byte_order_interfaces_and_clocks():
    data = b"".join(
        [
            *(section("<"), interface("<", 1), interface("<", 101, 9), block("<", 0xBAD, b"passed over")),
            *(packet("<", 1, 5_000_000_007, b"one"), packet("<", 0, 6_000_001, b"two")),
            *(section(">"), interface(">", 113, 0x80 | 10, offset=100), packet(">", 0, 1536, b"three")),
            block(">", 3, struct.pack(">I", 4) + b"four"),
        ]
    )
    assert listed(read_capture(saved(data))) == [
        (5_000_000_007, b"one", 101),
        (6_000_001_000, b"two", 1),
        (101_500_000_000, b"three", 113),
        (101_500_000_000, b"four", 113),
    ]


@given(st.integers(4, 2000), st.booleans())
def test_frames_do_not_depend_on_where_reads_fall(chunk, next_generation):
    path = saved(pcap(FRAMES))
    if next_generation:
        write_pcapng(Path("in.pcapng"), read_capture(path))
        path = Path("in.pcapng")
    assert listed(read_capture(path, chunk)) == EXPECTED


@pytest.mark.parametrize("damage", [lambda b: b[:-7], lambda b: b[:-1516] + bytes(4096)])
def test_a_file_cut_mid_packet_gives_all_whole_packets_and_one_warning(damage, caplog):
    assert listed(read_capture(saved(damage(pcap(FRAMES))))) == EXPECTED[:2]
    assert ["cut short" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize("next_generation", [False, True])
def test_packets_after_a_stretch_of_zeros_are_not_passed_off_as_a_cut(next_generation):
    head, record = pcap([]), pcap([b"frame"])[24:]
    if next_generation:
        head, record = section("<") + interface("<", 1), packet("<", 0, 1, b"frame")
    with pytest.raises(SentinelError, match=f"damaged at byte {len(head + record)}: zeros"):
        listed(read_capture(saved(head + record + bytes(4096) + record), 1024))


def test_a_compressed_file_that_is_cut_gives_what_came_before(caplog):
    whole = saved(medley(1)).read_bytes()
    packed = gzip.compress(whole)
    expected = listed(read_capture(saved(whole)))
    found = listed(read_capture(saved(packed[: len(packed) * 3 // 4])))
    assert len(found) > len(expected) / 2
    assert found == expected[: len(found)]
    assert len(caplog.messages) == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "not a pcap"),
        (pcap([]) + struct.pack("<4I", 1, 0, 2**31, 2**31), "limit is"),
        (section("<") + packet("<", 0, 0, b"no interface"), "impossible"),
        (section("<") + struct.pack("<III", 6, 2**31, 0), "limit is"),
        (b"\x1f\x8b\x08" + bytes(7) + b"\xff" * 99, "Cannot read"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(SentinelError, match=cause):
        listed(read_capture(saved(data)))


def test_a_file_that_expands_without_end_is_refused():
    endless = pa.compress(pcap([bytes(1 << 20)] * 16)[24:], "zstd", True) * 2000
    with pytest.raises(SentinelError, match="expands to over"):
        sum(1 for _ in read_capture(saved(pa.compress(pcap([]), "zstd", True) + endless)))


@pytest.mark.parametrize(
    "split", [lambda i, n: i * 3 // n, lambda i, n: i % 3], ids=["rotated", "overlapping"]
)
def test_a_folder_is_one_stream_and_connections_that_span_files_stay_whole(split):
    frames = frames_of(medley(2))
    Path("series").mkdir()
    Path("series/notes.txt").write_text("not a capture")
    for number, name in enumerate(["b.pcap", "c.pcap10", "a.pcap"]):
        saved(pcap([f for i, f in enumerate(frames) if split(i, len(frames)) == number]), f"series/{name}")
    merged = sentinel.extract(["series", "series/a.pcap"])
    assert merged.equals(sentinel.extract(saved(pcap(frames))))


def test_files_that_begin_at_the_same_moment_keep_their_order():
    paths = [saved(pcap([(0, bytes([n]))]), f"{n}.pcap") for n in range(3)]
    assert [data[0] for _, data, _ in listed(read_captures(paths))] == [0, 1, 2]


def test_overlapping_files_longer_than_a_read_are_merged_in_time_order():
    paths = [
        saved(pcap([(i + n / 4, bytes([n]) * 9000) for i in range(n * 90, 400)]), f"{n}.pcap")
        for n in range(3)
    ]
    merged = listed(read_captures(paths))
    assert merged == sorted(item for path in paths for item in listed(read_capture(path)))


def test_a_filter_keeps_only_its_packets_and_counts_the_rest():
    capture, counts = Capture(), Counter()
    capture.tcp(A, B, 22).refused()
    capture.udp(A, B, 53).send(10)
    assert ends(capture, "dst_port", host=Host({"capture": {"filter": "udp"}}), counts=counts) == [(53,)]
    assert counts["skipped: left out by the filter"] == 2
    with pytest.raises(SentinelError, match="pcap-filter"):
        ends(capture, host=Host({"capture": {"filter": "prot 22"}}))


def test_each_cut_file_among_several_is_warned_of_once():
    paths, warnings = [saved(pcap(FRAMES)[:size], f"{size}.pcap") for size in (30, 200)], []
    assert listed(read_captures(paths, warnings.append)) == EXPECTED[:2]
    assert [warning.split()[0] for warning in warnings] == ["30.pcap", "200.pcap"]
