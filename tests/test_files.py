import errno
import os
from pathlib import Path

import pytest

from sentinel import SentinelError
from sentinel.files import atomic_output
from sentinel.tables.write import row_writer


def test_a_full_disk_is_reported_by_the_outputs_name_and_the_old_file_stays():
    path = Path("rows.csv")
    path.write_text("old")
    with pytest.raises(SentinelError, match=r"Cannot write rows\.csv: No space"), atomic_output(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [("rows.csv", "old")]


def test_an_output_may_have_the_longest_name():
    path = Path("x" * 248 + ".csv.gz")
    with atomic_output(path) as scratch:
        assert scratch.suffixes[-2:] == [".csv", ".gz"]
    assert list(Path().iterdir()) == [path]


@pytest.mark.parametrize("name", ["rows.json.gz", "monday.pcap.zst", "rows.parquet.gz"])
def test_csv_is_never_written_under_another_formats_name(name):
    with pytest.raises(SentinelError, match="Cannot write rows as"), row_writer(Path(name)):
        pass
