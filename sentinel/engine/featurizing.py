"""The stages that give rows their features."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from sentinel.capture.frames import Frames
from sentinel.connections.rows import with_community_id
from sentinel.core.errors import SentinelError
from sentinel.core.rows import CONNECTION, PAYLOAD, TABLE, TELEMETRY, Batch, State
from sentinel.engine.chain import Chain, Stage
from sentinel.features.extraction import Extraction, connection_extractors
from sentinel.features.tables import is_telemetry, with_extracted
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.kernels import SEED
from sentinel.sources.packets import read_packets
from sentinel.sources.tables import connection_columns
from sentinel.tables.names import find

log = logging.getLogger(__name__)

OWN = "the table's "
"""Starts the name of a model's feature that a table has in another sense than connection rows do."""


class Featurizing(Stage):
    """Runs extractors on connections from packets or logs.

    An extractor that fails is an error only if it gives an `essential` column; by default all do.
    `kinds` narrows the extractors, and `ids` adds Community IDs.
    """

    name = "features"

    def __init__(
        self,
        host: Host,
        kinds: list[type[Extractor]] | None = None,
        essential: Collection[str] | None = None,
        ids: bool = True,
    ) -> None:
        self.kinds = connection_extractors(host) if kinds is None else kinds
        self._extraction, self._ids = Extraction(host, self.kinds, essential), ids

    def take(self, batch: Batch) -> None:
        if batch.payload is not None:
            rows = self._extraction.rows(batch.rows, batch.payload)
            if PAYLOAD in batch.lacking:  # a log's start rows are only estimates, made for the extractors
                rows = rows.iloc[1::2].reset_index(drop=True).assign(slot=0)
            batch.rows = with_community_id(rows) if self._ids else rows

    def save(self) -> State:
        return self._extraction.save()

    def restore(self, state: State) -> None:
        self._extraction.restore(state)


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


def featurize(
    frames: Iterable[Frames],
    host: Host,
    counts: Counter[str],
    *,
    essential: Collection[str] | None = None,
    kinds: list[type[Extractor]] | None = None,
    ids: bool = True,
    tshark: bool = False,
    seed: int = SEED,
) -> Iterator[Batch]:
    """The chain as far as the features, on packets. `tshark` lets Wireshark read unknown frames."""
    stage = Featurizing(host, kinds, essential, ids)
    return Chain(stage).run(read_packets(frames, host, counts, stage.kinds, tshark, seed))
