"""The one chain that `extract`, `train`, `analyze` and `watch` share: capture, featurize, judge."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from sentinel.capture.frames import Frames
from sentinel.capture.sources import read_captures
from sentinel.connections.rows import with_community_id
from sentinel.detection.evidence import NOVEL, Examiner
from sentinel.detection.incidents import Incidents, Listener, Witness
from sentinel.features.extraction import Extraction, connection_extractors
from sentinel.host.contracts import Detector, Extractor
from sentinel.host.host import Host
from sentinel.kernels import SEED, Array
from sentinel.sources.packets import start_tracking

if TYPE_CHECKING:
    from sentinel.model.model import Model


@dataclass
class Batch:
    rows: pd.DataFrame
    clock: float
    """Packet time. Every row before it has been given."""
    steady_clock: int


def featurize(
    source: Iterable[Frames],
    host: Host,
    counts: Counter[str],
    *,
    essential: Collection[str] | None = None,
    kinds: list[type[Extractor]] | None = None,
    ids: bool = True,
    tshark: bool = False,
    seed: int = SEED,
) -> Iterator[Batch]:
    """Connection snapshots with their features. The source is read on a thread of its own.

    An extractor that fails is an error only if it gives an `essential` column; by default all do.
    `kinds` narrows the extractors, `ids` adds Community IDs, and `tshark` lets Wireshark read unknown frames.
    Processes that share a `seed` give an address the same key.
    """
    kinds = connection_extractors(host) if kinds is None else kinds
    extraction = Extraction(host, kinds, essential)
    for tracked in start_tracking(source, host, counts, kinds, tshark, seed):
        rows = extraction.rows(tracked)
        yield Batch(with_community_id(rows) if ids else rows, tracked.clock, tracked.steady_clock)


def snapshots(
    paths: Iterable[Path], host: Host, counts: Counter[str] | None = None
) -> Iterator[pd.DataFrame]:
    """The start, update and end rows of the captures' connections."""
    for batch in featurize(read_captures(paths), host, Counter() if counts is None else counts, tshark=True):
        yield batch.rows


class Judge:
    """Scores rows, and tells the listener of the incidents that they make. `model` may be replaced."""

    def __init__(
        self,
        host: Host,
        model: Model,
        listener: Listener,
        counts: Counter[str],
        witness: Witness | None = None,
    ) -> None:
        self.model = model
        self._listener = listener
        self._examiner = Examiner(host, counts, host.create_all(Detector))
        self._incidents = Incidents(host, listener, counts, self._explain, witness)
        self._clock = 0.0

    def judge(self, batch: Batch) -> pd.DataFrame:
        """The rows with `predicted`, `confidence` and `novel`: blank on events the model never learnt."""
        rows = self._examiner.score(batch.rows, self.model)
        self._incidents.add(self._examiner.evidence(rows, self.model), batch.steady_clock)
        self._clock = batch.clock
        self._listener.advance(batch.clock)
        return rows

    def finish(self) -> None:
        """End the open incidents."""
        self._incidents.finish(self._clock)

    def _explain(self, rows: pd.DataFrame, label: str, groups: list[Array]) -> Sequence[Sequence[object]]:
        # The model may have been replaced since the rows were scored.
        return self.model.explain_groups(rows, label, groups) if label in (*self.model.classes, NOVEL) else ()
