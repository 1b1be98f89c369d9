import errno
import os
from pathlib import Path

import pytest

from sentinel import SentinelError
from sentinel.capture.sources import read_captures
from sentinel.files import atomic_output, refuse_overwrite
from sentinel.tables.write import row_writer


def test_a_full_disk_is_reported_by_the_outputs_name_and_the_old_file_stays():
    path = Path("rows.csv")
    path.write_text("old")
    with pytest.raises(SentinelError, match=r"Cannot write rows\.csv: No space"), atomic_output(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [("rows.csv", "old")]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_device_is_reported_by_name():
    with (
        pytest.raises(SentinelError, match="Cannot write /dev/full"),
        atomic_output(Path("/dev/full")) as path,
    ):
        path.write_text("row")


def test_a_link_to_itself_is_a_message():
    loop = Path("loop")
    loop.symlink_to(loop)
    refuse_overwrite([Path("rows.csv")], [loop])
    with pytest.raises(SentinelError, match="Cannot read loop"):
        next(read_captures([loop]))


def test_an_output_may_have_the_longest_name():
    path = Path("x" * 248 + ".csv.gz")
    with atomic_output(path) as scratch:
        assert scratch.suffixes[-2:] == [".csv", ".gz"]
    assert list(Path().iterdir()) == [path]


@pytest.mark.parametrize("name", ["rows.json.gz", "monday.pcap.zst", "rows.parquet.gz"])
def test_csv_is_never_written_under_another_formats_name(name):
    with pytest.raises(SentinelError, match="Cannot write rows as"), row_writer(Path(name)):
        pass
