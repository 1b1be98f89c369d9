"""Hands the parts to the workers, and gathers their results in time order."""

from __future__ import annotations

import logging
import re
import shutil
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from sentinel.capture.magic import is_pipe
from sentinel.capture.sources import capture_files
from sentinel.connections.layout import SECOND
from sentinel.connections.timers import TCP_IDLE
from sentinel.core.errors import SentinelError
from sentinel.core.files import real
from sentinel.core.rows import CONNECTION, Batch
from sentinel.core.scratch import scratch_folder
from sentinel.engine.counting import Counting
from sentinel.features.extraction import connection_extractors
from sentinel.host.contracts import Detector, Extractor
from sentinel.host.host import Host
from sentinel.kernels import SEED
from sentinel.runs.cluster.plan import Part, cut, survey
from sentinel.runs.cluster.work import Done, Job, work

if TYPE_CHECKING:
    from sentinel.model.model import Model

log = logging.getLogger(__name__)

PARTS_PER_THREAD = 2
PATIENCE = 30
"""Seconds to wait for the scheduler, and for its first worker."""


def spread(
    address: str,
    paths: Iterable[Path],
    host: Host,
    counts: Counter[str],
    folder: Path | None = None,
    model: Model | None = None,
) -> Iterator[tuple[float, Done]]:
    """Each part's result, with the time up to which all evidence has then been given.

    Rows go to `folder`, which appears once every part is done. A bad file is reported and left out.
    """
    files = capture_files(paths, or_unreadable=True)
    if any(map(is_pipe, files)):
        raise SentinelError("Workers cannot read a pipe. Give files that every worker can open.")
    with ExitStack() as stack:
        scratch = stack.enter_context(_atomic_folder(folder)) if folder else None
        client = stack.enter_context(_connect(address))
        surveys = client.gather(client.map(survey, list(map(real, files)), bpf=host.settings.capture.filter))
        sound = [file for file in surveys if not file.error]
        if not sound:
            raise SentinelError(f"The workers could read none of the files. {surveys[0].error}")
        for file in surveys:
            if file.error:
                log.warning("Left out: %s", file.error)
            for warning in file.warnings:
                log.warning("%s", warning)
            counts.update({"bad files": 1} if file.error else file.counts)
        counts["connections"] += 0
        # Every older connection has shown itself within the idle timeout, and the windows fill after that.
        warm_up = TCP_IDLE / SECOND + max((kind.lookback for kind in connection_extractors(host)), default=0)
        threads = sum(client.nthreads().values())
        end = max(file.last for file in sound)
        parts = cut(sound, warm_up, threads * PARTS_PER_THREAD)
        job = Job(_shared_settings(host), SEED, scratch, model)
        for part, done in _in_order(client, parts, job, threads * PARTS_PER_THREAD):
            counts.update(done.counts)
            yield min(part.stop, end), done


def evidence_from(
    address: str,
    paths: Iterable[Path],
    host: Host,
    counts: Counter[str],
    folder: Path | None,
    model: Model,
    counting: Counting,
) -> Iterator[Batch]:
    """Batches that have only their evidence: the workers have run the chain as far as that."""
    for now, done in spread(address, paths, host, counts, folder, model):
        counting.predicted.update(done.predicted)
        counting.novel += done.novel
        yield Batch(CONNECTION, pd.DataFrame(), now, round(now * SECOND), evidence=done.evidence)


def _in_order(client: Any, parts: list[Part], job: Job, most: int) -> Iterator[tuple[Part, Done]]:
    running: deque[tuple[Part, Any]] = deque()
    waiting = deque(parts)
    while waiting or running:
        while waiting and len(running) < most:
            running.append((waiting[0], client.submit(work, waiting.popleft(), job, pure=False)))
        part, future = running.popleft()
        yield part, future.result()


def _shared_settings(host: Host) -> dict[str, dict[str, Any]]:
    """What decides rows and evidence. The actions' settings may hold secrets, and stay here."""
    names = ["plugins", "capture", "network", "incidents", *host.classes(Extractor), *host.classes(Detector)]
    return {name: dict(getattr(host.settings, name)) for name in names}


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise SentinelError(
            '--cluster needs Dask. In sentinel\'s folder, run: pip install ".[cluster]"'
        ) from error
    # Dask logs each step, and even a normal close as an error. Real failures reach us as exceptions.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    local = {
        "host": "127.0.0.1",
        "threads_per_worker": 1,
        "dashboard_address": "127.0.0.1:0",  # with None it would still serve its status, on port 8787
        "scheduler_kwargs": {"dashboard": False},
        "silence_logs": logging.CRITICAL,
    }
    try:
        client = Client(**local) if address == "local" else Client(address, timeout=PATIENCE)
    except (OSError, ValueError) as error:
        raise SentinelError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, PATIENCE)
            yield client
        except (KilledWorker, TimeoutError, ImportError) as error:
            raise SentinelError(f"The cluster failed: {error}. Do its workers run this sentinel?") from error


@contextmanager
def _atomic_folder(folder: Path) -> Iterator[Path]:
    folder = real(folder)
    if folder.exists() and not (
        folder.is_dir() and all(re.fullmatch(r"part-\d+\.parquet", file.name) for file in folder.iterdir())
    ):
        raise SentinelError(f"With --cluster the rows go to a folder, and {folder} holds something else.")
    with ExitStack() as stack:
        try:  # workers may run as other users
            holder = stack.enter_context(scratch_folder(folder.parent, mode=0o777))
            (scratch := holder / "new").mkdir()
        except OSError as error:
            raise SentinelError(f"Cannot write {folder}: {error.strerror}.") from error
        yield scratch
        for stray in scratch.glob(".*"):  # from a worker that died
            shutil.rmtree(stray, ignore_errors=True)
        old = holder / "old"
        try:
            if folder.exists():
                folder.rename(old)
            scratch.rename(folder)
        finally:
            if old.exists() and not folder.exists():  # stopped between the two steps
                old.rename(folder)
