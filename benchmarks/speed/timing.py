"""Timing whole processes, and printing the results as Markdown."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

SENTINEL = [sys.executable, "-m", "sentinel"]
RUNS = 3

# A child's peak memory starts at its parent's, so the parent must be a small process.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(f"{time.perf_counter() - start} {usage.ru_maxrss / 1024}")
sys.exit(bool(status))
"""


class Timing(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s"

    def beside(self, ours):
        return f"{self} ({self.seconds / ours.seconds:.1f}x)"


def python(code, *arguments):
    return [sys.executable, "-c", code, *arguments]


def once(command, **environment):
    for old in Path().glob("out.*"):
        old.unlink()
    words = [sys.executable, "-S", "-c", LAUNCHER, "timing.txt", *map(str, command)]
    done = subprocess.run(words, env=os.environ | environment, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        sys.exit(f"{command} failed: {done.stderr.decode()[-500:]}")
    return Timing(*map(float, Path("timing.txt").read_text().split()))


def in_turn(*commands, runs=RUNS):
    """Each command's median. They take turns, so that a busy moment hurts all alike. None is passed over."""
    began = time.perf_counter()
    rounds = [[command and once(command) for command in commands]]
    if time.perf_counter() - began < 60:  # the first round filled the caches
        rounds = [[command and once(command) for command in commands] for _ in range(runs)]
    return [
        column[0] and Timing(*map(statistics.median, zip(*column, strict=True)))
        for column in zip(*rounds, strict=True)
    ]


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("|", " | ".join("" if cell is None else str(cell) for cell in cells), "|", flush=True)
