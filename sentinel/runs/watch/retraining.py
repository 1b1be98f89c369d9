"""`--retrain`: runs `sentinel.runs.watch.candidate` now and then, in a process of its own."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sentinel.core.errors import SentinelError
from sentinel.runs.watch.models import Models
from sentinel.runs.watch.records import RETRAINING
from sentinel.runs.watch.session import Options
from sentinel.runs.watch.timer import repeated
from sentinel.tables.labels import LabelsFile

log = logging.getLogger(__name__)

RETRAINED = RETRAINING / "model.zip"
"""In the records folder, hidden from `train`. The user's own model file is never written to."""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1")


@contextmanager
def retraining(options: Options, models: Models) -> Iterator[None]:
    assert options.labels and options.retrain
    LabelsFile(options.labels)  # a mistake in it shows now, and not hours later
    running: list[subprocess.Popen[str]] = []

    def retrain() -> None:
        # -P keeps the working directory off the module path.
        words = (
            sys.executable,
            "-P",
            "-m",
            "sentinel.runs.watch.candidate",
            options.records,
            options.labels,
            models.path,
        )
        with subprocess.Popen(
            list(map(str, words)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | ONE_THREAD,
            start_new_session=True,
        ) as process:
            running[:] = [process]
            outcome, errors = process.communicate()
        if not process.returncode:
            log.info("Retraining: %s", outcome.strip())
        elif running:
            raise SentinelError((errors.splitlines() or [f"it ended with {process.returncode}"])[-1])

    with repeated(retrain, options.retrain, "Retraining"):
        try:
            yield
        finally:
            if running:
                running.pop().terminate()
