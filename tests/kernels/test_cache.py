import importlib
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import numba
import pytest

from sentinel.kernels import cache

FILES = {
    "near/__init__.py": "",
    "near/sums.py": """
import far.limits
from far.shapes import STEP, TABLE, Mode, Pair, inner
from sentinel.kernels import helper, kernel

@kernel
def total(pair):
    return later(pair.first) + far.limits.BASE + TABLE[1] + Mode.ON.value + inner(0)

@helper
def later(x):
    return x * STEP

def answer():
    return total(Pair(first=1, second=2))
""",
    "far/__init__.py": "",
    "far/limits.py": "BASE = 10",
    "far/values.py": """
import enum, typing, numpy as np
STEP, DEEP, DEFAULT = 1, 1000, 0
TABLE = np.array([0, 100])
Mode = enum.Enum("Mode", {"ON": 10000})
Pair = typing.NamedTuple("Pair", [("first", int), ("second", int)])
""",
    "far/shapes.py": """
from far.values import *
from sentinel.kernels import helper

@helper
def inner(x, extra=DEFAULT):
    return x + DEEP + extra
""",
}
ANSWER = 11111


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The cache of a plugin whose kernel draws on a second package."""
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    numba.config.reload_config()
    monkeypatch.setattr(cache._Cache, "_warned", False)
    yield tmp_path / "cache/sentinel"
    monkeypatch.undo()
    numba.config.reload_config()


def run():
    """The plugin's answer after a fresh import, and whether it had to compile."""
    for name in [name for name in sys.modules if name.partition(".")[0] in ("near", "far")]:
        del sys.modules[name]
    cache.source_digest.cache_clear()
    sums = importlib.import_module("near.sums")
    return sums.answer(), bool(sums.total.stats.cache_misses)


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def test_another_process_loads_the_kernel_without_setting_up_the_compiler(folder):
    assert run() == (ANSWER, True)
    script = "import sys, near.sums as s; print(s.answer(), 'numba.np.linalg' in sys.modules)"
    done = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == [str(ANSWER), str(not cache._KNOWN_NUMBA)], done.stderr


@pytest.mark.parametrize(
    ("name", "old", "new", "gain"),
    [
        ("far/limits.py", "10", "20", 10),
        ("far/values.py", "= 1, 1000, 0", "= 2, 1000, 0", 1),
        ("far/values.py", "= 1, 1000, 0", "= 1, 2000, 0", 1000),
        ("far/values.py", "= 1, 1000, 0", "= 1, 1000, 5", 5),
        ("far/values.py", "[0, 100]", "[0, 200]", 100),
        ("far/values.py", "10000", "20000", 10000),
        ("far/values.py", '("first", int), ("second", int)', '("second", int), ("first", int)', 0),
        ("far/shapes.py", "x + DEEP", "x - DEEP", -2000),
        ("far/shapes.py", "helper", "parser", 0),
    ],
)
def test_a_change_in_another_package_reaches_the_kernel(folder, name, old, new, gain):
    run()
    edit(name, old, new)
    assert run() == (ANSWER + gain, True)


def test_a_damaged_file_is_compiled_again_and_mended(folder):
    run()
    (path,) = folder.iterdir()
    good, chance = path.read_bytes(), random.Random(0)
    code = good.index(b"ELF" if b"ELF" in good else b"total") + 100
    flipped = good[:code] + bytes([good[code] ^ 1]) + good[code + 1 :]
    for damaged in b"", good[: len(good) // 2], chance.randbytes(len(good)), flipped:
        path.write_bytes(damaged)
        assert [run(), run()] == [(ANSWER, True), (ANSWER, False)]


def test_a_folder_that_cannot_be_made_costs_a_compilation_and_one_warning(folder, caplog):
    folder.parent.write_text("a file, which even root cannot write into")
    assert [run(), run()] == [(ANSWER, True)] * 2
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1


def test_a_full_disk_leaves_nothing_behind_and_the_next_run_recovers(folder):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        result = run()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result == (ANSWER, True)
    assert not list(folder.iterdir())
    assert [run(), run()] == [(ANSWER, True), (ANSWER, False)]


def test_idle_and_surplus_entries_go_and_other_files_stay(folder, monkeypatch):
    def aged(path, seconds):
        os.utime(path, (time.time() - seconds,) * 2)
        return path

    run()
    (used,) = folder.iterdir()
    for name in "0123456789abcdef", "papers":
        (folder / name / "inside").mkdir(parents=True)
    for path in folder.iterdir():
        aged(path, 2 * cache.MAX_IDLE)
    run()
    edit("far/limits.py", "10", "20")
    run()
    assert used.exists()
    assert [path.name for path in folder.iterdir() if path.is_dir()] == ["papers"]
    monkeypatch.setattr(cache, "MAX_ENTRIES", 2)
    aged(used, 60)
    edit("far/limits.py", "20", "30")
    run()
    assert len(list(folder.glob("total-*"))) == 2
    assert not used.exists()


def test_numbas_own_cache_takes_over_when_its_insides_have_changed(folder, monkeypatch):
    monkeypatch.setattr("numba.core.caching.NullCache.load_overload", lambda self, a, b, new=None: None)
    assert [run(), run()] == [(ANSWER, True), (ANSWER, False)]
    assert list(folder.rglob("*.nbi"))
    edit("far/limits.py", "10", "20")
    assert run() == (ANSWER + 10, True)
