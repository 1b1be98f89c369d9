"""What a worker does with one part. Doing it twice is harmless, so a lost worker's part is simply redone."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from sentinel.capture.sources import read_captures
from sentinel.connections.layout import SECOND
from sentinel.connections.track import JITTER
from sentinel.core.rows import Batch
from sentinel.engine.chain import Chain
from sentinel.engine.counting import Counting
from sentinel.engine.featurizing import featurize
from sentinel.engine.judging import Examining
from sentinel.features.export import end_rows
from sentinel.features.extraction import SCORES, connection_extractors, detectors_need, needed_extractors
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.model.model import Model
from sentinel.runs.cluster.plan import Part
from sentinel.tables.write import row_writer


@dataclass(frozen=True)
class Job:
    settings: dict[str, dict[str, Any]]
    seed: int
    folder: Path | None
    """Where to write the rows."""
    model: Model | None


@dataclass
class Done:
    counts: Counter[str] = field(default_factory=Counter)
    evidence: list[pd.DataFrame] = field(default_factory=list)
    predicted: Counter[str] = field(default_factory=Counter)
    novel: int = 0


def work(part: Part, job: Job) -> Done:
    host, model, done = Host(job.settings, config=Path(os.devnull)), job.model, Done()
    if model:
        model.check(host)
    kinds = (
        needed_extractors(host, model.features) if model and not job.folder else connection_extractors(host)
    )
    counting, met = Counting(), Counter[str]()
    chain = Chain(Examining(host, model, done.counts), counting) if model else Chain()
    with row_writer(job.folder / f"part-{part.number:05}.parquet") if job.folder else nullcontext() as write:
        for batch in chain.run(_own_rows(part, host, kinds, job.seed, met)):
            done.counts["connections"] += int((batch.rows["event"] == "end").sum())
            done.evidence += batch.evidence
            if write:
                write(end_rows(batch.rows, kinds, *(SCORES if model else ())))
    done.predicted, done.novel = counting.predicted, counting.novel
    # The survey has counted the packets, but only tracking shows these.
    done.counts.update(
        {name: met[name] for name in ("evicted: connections", "clock steps back") if met[name]}
    )
    return done


def _own_rows(
    part: Part, host: Host, kinds: list[type[Extractor]], seed: int, counts: Counter[str]
) -> Iterator[Batch]:
    """The rows of the part's connections. Reading stops when the last of them has ended."""
    still_open = 0
    source = read_captures(part.files, warn=lambda _: None)  # the survey has warned
    ids = detectors_need(host, "community_id")
    for batch in featurize(source, host, counts, kinds=kinds, ids=ids, tshark=True, seed=seed):
        rows = batch.rows[batch.rows["ts"].between(part.start, part.stop, "left")]
        still_open += int((rows["event"] == "start").sum() - (rows["event"] == "end").sum())
        # Numbers and a clock that all parts share
        batch.rows = rows.assign(
            connection=rows["connection"] + (part.number << 40),
            clock=(rows["time"] * SECOND).round().astype(int),
        )
        yield batch
        if not still_open and batch.clock > part.stop + 2 * JITTER / SECOND:
            return
