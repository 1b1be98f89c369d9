"""The stage that tells what a table holds."""

import logging
from collections.abc import Collection

from sentinel.core.errors import SentinelError
from sentinel.core.rows import CONNECTION, TABLE, TELEMETRY, Batch
from sentinel.engine.chain import Stage
from sentinel.features.tables import is_telemetry, with_extracted
from sentinel.host.host import Host
from sentinel.sources.tables import connection_columns
from sentinel.tables.names import find

log = logging.getLogger(__name__)

OWN = "the table's "
"""Starts the name of a model's feature that a table has in another sense than connection rows do."""


class TableFeaturizing(Stage):
    """Tells a table's kind: telemetry, which gets its extractor's features; or connections; or neither.

    `renamed` has the model's features that may clash with a connection's columns.
    """

    name = "table features"

    def __init__(self, host: Host, renamed: Collection[str] = ()) -> None:
        self._host, self._renamed = host, renamed
        self._rows = 0
        self._told: set[str] = set()

    def take(self, batch: Batch) -> None:
        if batch.kind is not TABLE:
            return
        table, extractor = with_extracted(batch.rows, self._host)
        batch.table = table
        own = {OWN + name: table[found] for name in self._renamed if (found := find(table.columns, name))}
        batch.rows = table.assign(**own)
        if is_telemetry(extractor):
            batch.kind = TELEMETRY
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
        batch.kind, batch.rows = CONNECTION, batch.rows.assign(**columns)

    def _tell(self, level: int, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            log.log(level, "%s", message)
