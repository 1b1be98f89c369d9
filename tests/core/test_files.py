import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sentinel import SentinelError
from sentinel.capture.sources import read_captures
from sentinel.core.files import atomic_output, refuse_overwrite
from sentinel.store.store import Store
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


@pytest.mark.parametrize("name", ["/dev/fd/{}", "link"])
def test_a_file_that_the_shell_opened_is_added_to_and_only_on_success(name):
    Path("all.log").write_text("old\n")
    with Path("all.log").open("a") as log:
        Path("link").symlink_to(f"/dev/fd/{log.fileno()}")
        path = Path(name.format(log.fileno()))
        with pytest.raises(ZeroDivisionError), atomic_output(path) as scratch:
            scratch.write_text(f"half\n{1 / 0}")
        with atomic_output(path) as scratch:
            scratch.write_text("new\n")
        log.write("later\n")
    assert Path("all.log").read_text() == "old\nnew\nlater\n"


def test_a_file_that_the_shell_opened_for_reading_is_not_written():
    Path("in.csv").write_text("old")
    with (
        Path("in.csv").open() as file,
        pytest.raises(SentinelError, match="Cannot write"),
        atomic_output(Path(f"/dev/fd/{file.fileno()}")),
    ):
        pass
    assert Path("in.csv").read_text() == "old"


WRITER = """
import pathlib, sys
from sentinel.core.files import atomic_output
with atomic_output(pathlib.Path("big.csv")) as outer, atomic_output(outer) as scratch:
    scratch.write_text("half")
    print(scratch, flush=True)
    sys.stdin.read()
"""


def test_the_next_output_clears_a_killed_writers_scratch_and_never_a_living_ones():
    def write():
        with atomic_output(Path("other.csv")):
            pass

    Path(".20240101.big.csv").write_text("the user's")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WRITER], **pipes) as writer:
        scratch = Path(writer.stdout.readline().strip())
        write()
        assert scratch.read_text() == "half"
        writer.kill()
    write()
    assert sorted(map(str, Path().iterdir())) == [".20240101.big.csv", "other.csv"]


def test_another_machines_scratch_goes_only_after_a_day_and_a_link_is_never_followed():
    fresh, stale, link = (Path(f".sentinel-scratch-00000000-00000000000{n}") for n in range(3))
    for folder in fresh, stale, Path("mine"):
        folder.mkdir()
        (folder / "rows").touch()
    link.symlink_to("mine")
    for path in stale / "rows", stale, fresh, "mine/rows", "mine":
        os.utime(path, (0, 0))
    with atomic_output(Path("other.csv")):
        pass
    assert (fresh.exists(), stale.exists(), Path("mine/rows").exists()) == (True, False, True)


def test_no_output_replaces_settings_or_a_node_store(tmp_path, monkeypatch):
    with Store(tmp_path / "nodes"):
        pass
    for name in "sentinel.toml", "named.conf":
        (tmp_path / name).write_text("")
    monkeypatch.setenv("SENTINEL_CONFIG", "named.conf")
    for name in "nodes", "sentinel.toml", "named.conf":
        with pytest.raises(SentinelError, match="settings or a node store"):
            refuse_overwrite([tmp_path / name], [])
