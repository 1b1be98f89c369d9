import os
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.hosts import wait_until
from sentinel.core.files import STDIN
from sentinel.runs.telemetry.follow import CHUNK, GrowingFile, Lines, Pipe


@pytest.fixture
def path(tmp_path):
    return tmp_path / "telemetry.csv"


@pytest.fixture
def feed(path):
    with closing(GrowingFile(path, path.with_name("place"))) as feed:
        yield feed


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def drain(feed):
    return [line for lines in iter(feed.read, None) for line in lines]


@given(
    st.lists(st.text("ab,é", min_size=1).map(str.encode)),
    st.sampled_from([b"\n", b"\r\n", b"\r"]),
    st.integers(1, 9),
)
def test_lines_come_out_whole_wherever_the_writer_pauses(rows, ending, size):
    data, lines = b"".join(row + ending for row in rows), Lines()
    assert [line for at in range(0, len(data), size) for line in lines.add(data[at : at + size])] == rows


def test_an_endless_line_is_skipped_and_not_kept():
    lines = Lines()
    for _ in range(5):
        assert lines.add(b"x" * CHUNK) == []
        assert len(lines.rest) <= CHUNK
    assert lines.add(b"x\nnext\n") == [b"next"]


def test_a_half_written_line_waits_for_its_end(path, feed):
    assert drain(feed) == []
    append(path, b"one\ntw")
    assert drain(feed) == [b"one"]
    append(path, b"o\n")
    assert drain(feed) == [b"two"]


def test_a_renamed_file_is_read_until_its_writer_moves_on(path, feed):
    append(path, b"one\n")
    drain(feed)
    old = path.rename(path.with_suffix(".1"))
    path.touch()
    assert drain(feed) == []
    append(old, b"two\n")
    append(path, b"three\n")
    assert drain(feed) == [b"two", b"three"]


@pytest.mark.parametrize("new", [b"b", b"a line much longer than what was there"])
def test_a_truncated_file_is_read_from_its_top(path, feed, new):
    append(path, b"one\ntw")
    drain(feed)
    path.write_bytes(new + b"\n")
    assert drain(feed) == [new]


def test_a_longer_copy_in_its_place_is_not_read_twice(path, feed):
    append(path, b"one\n")
    drain(feed)
    path.with_name("copy").write_bytes(b"one\ntwo\n")
    path.with_name("copy").replace(path)
    assert drain(feed) == [b"two"]


@pytest.mark.parametrize(
    ("later", "head", "rest"),
    [(b"one\ntwo\n", [b"one"], [b"two"]), (b"new\nfile\n", [], [b"new", b"file"])],
)
def test_a_restart_goes_on_in_the_same_file_only(path, feed, later, head, rest):
    append(path, b"one\ntw")
    drain(feed)
    feed.remember()
    path.write_bytes(later)
    with closing(GrowingFile(path, path.with_name("place"))) as again:
        assert (again.head(), drain(again)) == (head, rest)


def expect(pipe, *wanted):
    found = []
    wait_until(lambda: found.extend(pipe.read() or ()) or len(found) >= len(wanted), "the lines", 10)
    assert found == list(wanted)


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="there is no /dev/shm")
def test_a_named_pipe_serves_writer_after_writer_wherever_it_lies_and_may_be_made_anew():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        path = Path(folder, "pipe")
        os.mkfifo(path)
        pipe = Pipe(path)
        for _ in range(2):
            for line in b"one", b"two":
                with closing(open_for_writing(path)) as file:
                    file.write(line + b"\n")
                expect(pipe, line)
            path.unlink()
            os.mkfifo(path)
        assert not pipe.ended


def open_for_writing(path):
    """Without waiting for ever, if nothing reads."""
    opened = []

    def attempt():
        with suppress(OSError):
            opened.append(os.open(path, os.O_WRONLY | os.O_NONBLOCK))
        return opened

    wait_until(attempt, "a reader", 10)
    return os.fdopen(opened[0], "wb")


@pytest.mark.parametrize("piped", [False, True])
def test_a_line_that_a_dying_writer_cut_short_is_not_judged(path, monkeypatch, caplog, piped):
    """0.9 cut to "0." is a flooder's figure. A saved file may simply lack its last newline."""
    path.write_bytes(b"a,0.9\nb,0.")
    reader, writer = os.pipe()
    with os.fdopen(writer, "wb") as file:
        file.write(path.read_bytes())
    with os.fdopen(reader) as from_pipe, path.open() as from_file:
        monkeypatch.setattr(sys, "stdin", from_pipe if piped else from_file)
        pipe, found = Pipe(STDIN), []
        wait_until(lambda: found.extend(pipe.read() or ()) or pipe.ended, "the end")
    assert found == [b"a,0.9", b"b,0."][: 2 - piped]
    assert ("middle of a line" in caplog.text) == piped
