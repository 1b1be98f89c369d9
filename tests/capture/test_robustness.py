"""Damaged input gives rows or a clear error, and never reads out of bounds."""

from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sentinel import SentinelError
from sentinel.capture.decode import decode
from sentinel.capture.frames import FRAME, Frames
from sentinel.capture.sources import read_capture
from sentinel.capture.writer import write_pcapng
from tests.capture.test_decode import INNER, INNER6, WRAPPINGS
from tests.traffic import medley, saved, snapshots

SAMPLES = [(link, bytes(wrap(ip))) for link, wrap in WRAPPINGS.values() for ip in (INNER, INNER6)]
changes = st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), max_size=12)


def changed(data, changes):
    data = bytearray(data)
    for at, value in changes:
        data[at % len(data)] = value
    return bytes(data)


@settings(max_examples=300)
@given(st.sampled_from(SAMPLES), changes)
def test_a_damaged_frame_cut_anywhere_is_decoded_within_its_own_bytes(sample, changes):
    link, whole = sample[0], changed(sample[1], changes)
    for size in range(len(whole) + 1):
        # The array ends with the frame, so the kernel's bounds check sees any stray read.
        data = np.frombuffer(bytearray(whole[:size]), np.uint8)
        (packet,) = decode(Frames(data, np.array([(0, 0, size, len(whole), link)], FRAME)))
        if packet["outcome"] >= -1:
            assert 0 <= packet["captured"] <= packet["size"]
            assert not packet["captured"] or packet["payload"] + packet["captured"] <= size


@given(changes, st.booleans())
def test_a_damaged_file_gives_one_start_and_one_end_for_each_connection_or_a_clear_error(changes, pcapng):
    path = saved(medley(3, count=12))
    if pcapng:
        write_pcapng(Path("in.pcapng"), read_capture(path))
        path = Path("in.pcapng")
    try:
        rows = snapshots(saved(changed(path.read_bytes(), changes)))
    except SentinelError as error:
        assert "damaged at byte" in str(error) or "not a pcap" in str(error)
        return
    assert rows.drop_duplicates("connection").event.eq("start").all()
    assert rows.drop_duplicates("connection", keep="last").event.eq("end").all()
    assert rows.clock.is_monotonic_increasing
