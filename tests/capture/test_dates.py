import pytest

from sentinel import extract
from sentinel.capture.sources import read_capture
from sentinel.testing import Capture
from tests.traffic import START, A, B, ends, frames_of, pcap, saved

DAY = 86_400


def read(times, chunk):
    warnings, frames = [], [(at, bytes([i]) * 60) for i, at in enumerate(times)]
    found = [
        (ts // 10**9 - START, batch.data[offset : offset + size].tobytes())
        for batch in read_capture(saved(pcap(frames)), chunk, warnings.append)
        for ts, offset, size, _, _ in batch.index.tolist()
    ]
    assert [data for _, data in found] == [data for _, data in frames]
    return [at for at, _ in found], warnings


@pytest.mark.parametrize("chunk", [80, 300, 1 << 16])
@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([0, 1, DAY, *range(2, 20)], [0, 1, 1, *range(2, 20)]),
        ([*range(20), DAY, 2 * DAY, DAY, 20], [*range(20), 19, 19, 19, 20]),
        ([DAY, 1, 2, 3], [1, 1, 2, 3]),
        ([0, 600, DAY, 1200], [0, 600, 600, 1200]),
    ],
)
def test_dates_far_ahead_of_their_neighbours_are_corrected_with_a_warning(times, expected, chunk):
    found, (warning,) = read(times, chunk)
    assert found == expected
    assert "dated far ahead" in warning


@pytest.mark.parametrize("chunk", [80, 300, 1 << 16])
@pytest.mark.parametrize(
    "times",
    [
        [0, 1, DAY],
        [0, 1, *range(DAY, DAY + 20)],
        list(range(0, 20 * DAY, DAY)),
        [0, 1, -DAY, 2, 3, -DAY, 4],
        [0, 1, *range(DAY, DAY + 20), 2],
    ],
)
def test_real_gaps_and_steps_back_keep_their_dates(times, chunk):
    assert read(times, chunk) == (times, [])


def session_with_a_stray_date():
    capture = Capture()
    capture.tcp(A, B, 22).handshake().send(10).wait(2).reply(20).wait(2).send(10).close()
    capture.udp(A, B, 53, at=1).send(5)
    return [(at + DAY * (at == 1), frame) for at, frame in frames_of(capture)]


@pytest.mark.parametrize("batch", [None, 1, 3])
def test_one_packet_dated_a_day_ahead_cuts_no_connection(batch):
    assert ends(pcap(session_with_a_stray_date()), "flag", "src_bytes", batch=batch) == [
        ("SF", 20),
        ("SF", 5),
    ]


def test_one_packet_dated_a_day_ahead_does_not_put_its_file_after_the_next():
    frames = session_with_a_stray_date()
    paths = [saved(pcap(frames[:8]), "first.pcap"), saved(pcap(frames[8:]), "second.pcap")]
    assert sorted(extract(paths).dst_bytes) == [0, 20]
