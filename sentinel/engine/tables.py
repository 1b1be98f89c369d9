"""The stages that take a table's rows as far as their scores, and tell what kind of row they are."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from sentinel.connections.rows import TRACKED
from sentinel.core.errors import SentinelError
from sentinel.core.rows import CONNECTION, TABLE, TELEMETRY, Batch
from sentinel.engine.chain import Stage
from sentinel.features.extraction import SCORES
from sentinel.features.tables import is_telemetry, with_extracted
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.sources.tables import connection_columns
from sentinel.tables.names import find, key

if TYPE_CHECKING:
    from sentinel.model.model import Model

log = logging.getLogger(__name__)

OWN = "the table's "
"""Starts the name of a model's feature that a table may have in another sense than connection rows do."""


class TableFeaturizing(Stage):
    """Runs the extractor that accepts the table, if one does."""

    name = "table features"

    def __init__(self, host: Host) -> None:
        self._host = host
        self.extractor: type[Extractor] | None = None
        """That of the latest batch."""

    def take(self, batch: Batch) -> None:
        batch.rows, self.extractor = with_extracted(batch.rows, self._host)
        batch.table, batch.kind = batch.rows, TELEMETRY if is_telemetry(self.extractor) else TABLE


class TableScoring(Stage):
    """Scores every row, whatever snapshot of a connection it may be."""

    name = "table scores"

    def __init__(self, model: Model) -> None:
        self._model = model

    def take(self, batch: Batch) -> None:
        scores = self._model.predict(batch.rows)
        batch.rows = batch.rows.assign(**{name: scores[name].array for name in SCORES})


class Identifying(Stage):
    """Makes connections of a table's rows, if it says who, whom and when."""

    name = "identity"

    def __init__(self, model: Model) -> None:
        tracked = set(map(key, TRACKED))
        self._clashing = [name for name in model.features if key(name) in tracked]
        self.model = model.renamed({name: OWN + name for name in self._clashing})
        """The model as it reads the rows after this stage."""
        self._rows = 0
        self._told: set[str] = set()

    def take(self, batch: Batch) -> None:
        if batch.kind is not TABLE or (table := batch.table) is None:
            return
        try:
            columns = connection_columns(table, self._rows + 1)
        except SentinelError as error:
            self._tell(logging.WARNING, f"The rows are scored, but make no incidents: {error}")
            return
        if columns is None:
            self._tell(
                logging.INFO,
                "Without source, destination and time columns, the rows are scored but make no incidents, "
                "and no detector sees them.",
            )
            return
        self._rows += len(table)
        own = {OWN + name: table[found] for name in self._clashing if (found := find(table.columns, name))}
        batch.kind, batch.rows = CONNECTION, batch.rows.assign(**own, **columns)

    def _tell(self, level: int, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            log.log(level, "%s", message)
