"""The stages from features to incidents."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sentinel.connections.layout import SECOND
from sentinel.core.rows import CONNECTION, Batch
from sentinel.detection.evidence import Examiner
from sentinel.detection.incidents import Incidents, Listener, Witness
from sentinel.detection.traits import NOVEL
from sentinel.engine.chain import Chain, Stage
from sentinel.engine.tables import OWN
from sentinel.host.contracts import Detector
from sentinel.host.host import Host
from sentinel.kernels import Array
from sentinel.sources.ordering import Sorter, SteadyClock

if TYPE_CHECKING:
    from sentinel.model.model import Model


class Examining(Stage):
    """Adds the evidence of the model and the detectors. Rows that are not a table's get their scores here.

    A stream's snapshots that the model never learnt get blank scores. `model` may be replaced.
    """

    name = "evidence"

    def __init__(self, host: Host, model: Model, counts: Counter[str]) -> None:
        self.model = model
        self._examiner = Examiner(host, counts, host.create_all(Detector))

    def take(self, batch: Batch) -> None:
        if batch.kind is not CONNECTION:
            return
        if batch.table is None:
            batch.rows = rows = self._examiner.score(batch.rows, self.model)
        else:  # a stored connection counts once, as it was at its end
            rows = batch.rows[(batch.rows["event"] == "end").to_numpy(bool)].reset_index(drop=True)
        batch.evidence = self._examiner.evidence(rows, self.model)

    def explain(self, rows: pd.DataFrame, label: str, groups: list[Array]) -> Sequence[Sequence[object]]:
        # The model may have been replaced since the rows were scored.
        found = (
            self.model.explain_groups(rows, label, groups) if label in (*self.model.classes, NOVEL) else ()
        )
        return [[str(driver).removeprefix(OWN) for driver in drivers] for drivers in found]


class Sorting(Stage):
    """A table's rows come in any order, so its evidence is held and put in time order."""

    name = "order"

    def __init__(self) -> None:
        self._sorter, self._clock = Sorter("clock", size=2), SteadyClock()
        self._last = 0.0

    def take(self, batch: Batch) -> None:
        if batch.table is not None and batch.kind is CONNECTION:
            self._last = float(np.fmax.reduce(batch.rows["time"].to_numpy(), initial=self._last))
            for evidence in batch.evidence:
                self._sorter.add(evidence)
            self._give(batch, self._sorter.overflow())

    def finish(self) -> Batch | None:
        if not self._last:
            return None
        batch = Batch(CONNECTION, pd.DataFrame())
        self._give(batch, self._sorter.release())
        batch.clock, batch.steady_clock = self._last, batch.steady_clock + SECOND
        return batch

    def _give(self, batch: Batch, evidence: pd.DataFrame | None) -> None:
        batch.evidence = []
        if evidence is not None:
            clocks = self._clock.place(evidence["clock"].to_numpy())
            batch.evidence = [evidence.assign(clock=clocks).take(np.argsort(clocks, kind="stable"))]
        batch.clock, batch.steady_clock = self._clock.newest / SECOND, self._clock.now


class Gathering(Stage):
    """Makes incidents of evidence on connections, and tells the listener of them and of the time."""

    name = "incidents"

    def __init__(
        self,
        host: Host,
        examining: Examining,
        listener: Listener,
        counts: Counter[str],
        witness: Witness | None = None,
    ) -> None:
        self._listener, self._clock = listener, 0.0
        self._incidents = Incidents(host, listener, counts, examining.explain, witness)

    def take(self, batch: Batch) -> None:
        if batch.kind is CONNECTION:
            self._incidents.add(batch.evidence, batch.steady_clock)
            self._clock = batch.clock
            self._listener.advance(batch.clock)

    def finish(self) -> None:
        self._incidents.finish(self._clock)


class Judge(Chain):
    """The chain from the given stages on to incidents."""

    def __init__(
        self,
        host: Host,
        model: Model,
        listener: Listener,
        counts: Counter[str],
        witness: Witness | None = None,
        *,
        before: Sequence[Stage] = (),
        after: Sequence[Stage] = (),
    ) -> None:
        self.examining = Examining(host, model, counts)
        gathering = Gathering(host, self.examining, listener, counts, witness)
        super().__init__(*before, self.examining, Sorting(), gathering, *after)
