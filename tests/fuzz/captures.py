"""Fuzz the whole capture path with atheris, every array access bounds-checked.

    pip install atheris
    python tests/fuzz/captures.py SCRATCH_FOLDER CAPTURES -max_total_time=300 -max_len=6000 -timeout=90

Compiled kernels give libFuzzer no coverage, so what they conclude is fed back in its place.
"""

import logging
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

SCRATCH = tempfile.TemporaryDirectory()
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": SCRATCH.name}

import atheris  # noqa: E402

from sentinel import Host, SentinelError  # noqa: E402
from sentinel.capture.sources import read_capture  # noqa: E402
from sentinel.core.errors import PluginError  # noqa: E402
from sentinel.engine.featurizing import featurize  # noqa: E402

HOST = Host({"capture": {"max_connections": 16}})
SIGNALS = {}


def signal(key):
    """Show libFuzzer a branch of its own for each new thing that the kernels conclude."""
    if key not in SIGNALS:
        SIGNALS[key] = atheris.instrument_func(eval("lambda: None"))
    SIGNALS[key]()


@atheris.instrument_func
def run(data):
    path, counts = Path(SCRATCH.name) / "input", Counter()
    path.write_bytes(data)
    try:
        for batch in featurize(read_capture(path, 512), HOST, counts):
            for row in batch.rows[["flag", "protocol", "trust", "logged_in", "reversed"]].itertuples(False):
                signal(tuple(row))
    except PluginError:
        raise
    except SentinelError as error:
        signal(str(error).rpartition(": ")[2][:16])
    for name, count in (+counts).items():
        signal((name, count.bit_length()))


if __name__ == "__main__":
    logging.disable()
    atheris.Setup(sys.argv, run)
    atheris.Fuzz()
