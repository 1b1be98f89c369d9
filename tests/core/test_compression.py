import gzip
import os
import random
import select
import struct
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sentinel import SentinelError
from sentinel.core.compression import COMPRESSIONS, open_input, open_output
from sentinel.core.files import STDIN


def unpacked(packed, step):
    """The bytes that could be read, and whether the file ended too early."""
    path, parts = Path("packed"), []
    path.write_bytes(packed)
    with open_input(path) as stream:
        try:
            while part := stream.read1(step):
                parts.append(part)
        except EOFError:
            return b"".join(parts), True
    return b"".join(parts), False


def made_up(chance, size):
    return b"".join(chance.choice([bytes(50), chance.randbytes(50)]) for _ in range(size // 50))


@pytest.mark.parametrize("seed", range(20))
def test_joined_gzip_files_give_all_their_bytes_whatever_the_padding(seed):
    chance = random.Random(seed)
    members = [made_up(chance, chance.choice([0, 100, 20_000, 700_000])) for _ in range(chance.randint(1, 4))]
    packed = b"".join(gzip.compress(member, 1) + bytes(chance.choice([0, 7, 600_000])) for member in members)
    assert unpacked(packed, chance.choice([1000, 1 << 22])) == (b"".join(members), False)


def test_a_gzip_file_cut_anywhere_gives_every_byte_before_the_cut():
    packed = gzip.compress(made_up(random.Random(0), 1000))
    for cut in range(2, len(packed)):
        assert unpacked(packed[:cut], 1 << 22) == (zlib.decompressobj(31).decompress(packed[:cut]), True)


@pytest.mark.parametrize("damage", [lambda b: b[:-5] + b"x" + b[-4:], lambda b: b + b"stray bytes"])
def test_a_damaged_gzip_file_is_an_error(damage):
    with pytest.raises(Exception, match="incorrect"):
        unpacked(damage(gzip.compress(b"rows" * 100)), 1000)


@pytest.mark.parametrize("suffix", COMPRESSIONS)
def test_what_is_written_is_read_back(suffix):
    path = Path(f"rows{suffix}")
    with open_output(path) as file:
        file.write(b"rows" * 100)
    assert len(path.read_bytes()) < 400
    assert unpacked(path.read_bytes(), 1000) == (b"rows" * 100, False)


def test_a_gzip_header_keeps_no_scratch_name():
    with open_output(path := Path(".scratch.gz")) as file:
        file.write(b"rows")
    assert b"scratch" not in path.read_bytes()


def test_a_closed_standard_input_is_a_message(monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    with pytest.raises(SentinelError, match="closed"), open_input(STDIN):
        pass


def written(suffix, data):
    with open_output(path := Path(f"rows{suffix}")) as file:
        file.write(data)
    return path.read_bytes()


def test_zstd_with_a_skippable_frame_before_each_part_is_read_whole():
    parts = [written(".zst", data) for data in (b"first", b"second")]
    packed = b"".join(struct.pack("<3I", 0x184D2A50, 4, len(part)) + part for part in parts)
    assert unpacked(packed, 1000) == (b"firstsecond", False)


@pytest.mark.parametrize("suffix", ["", *COMPRESSIONS])
def test_a_pipe_that_starts_one_byte_at_a_time_is_read_like_a_file(suffix):
    packed, (reader, writer) = written(suffix, b"rows" * 100), os.pipe()

    def read():
        with open_input(Path(f"/dev/fd/{reader}")) as stream:
            return stream.read()

    with ThreadPoolExecutor() as pool:
        result = pool.submit(read)
        for at in range(8):
            os.write(writer, packed[at : at + 1])
            while select.select([reader], [], [], 0)[0] and not result.done():
                time.sleep(0.001)
        os.write(writer, packed[8:])
        os.close(writer)
    os.close(reader)
    assert result.result() == b"rows" * 100
