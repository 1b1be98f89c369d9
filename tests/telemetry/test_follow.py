from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentinel.telemetry.follow import CHUNK, GrowingFile, Lines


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
