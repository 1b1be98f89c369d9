"""One row for each connection of a capture."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from sentinel.connections.community import FIELDS
from sentinel.connections.rows import IDENTITY, with_community_id
from sentinel.connections.tracker import Tracked
from sentinel.core.background import ahead
from sentinel.core.errors import SentinelError
from sentinel.features.extraction import Extraction, connection_extractors
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.tables.write import row_writer


def connection_rows(batches: Iterable[Tracked], host: Host, kdd: bool = False) -> Iterator[pd.DataFrame]:
    """Rows in the order in which connections end. With `kdd`, only the classic 41 columns."""
    kinds = [kind for kind in connection_extractors(host) if kind.name == "kdd" or not kdd]
    if kdd and not kinds:
        raise SentinelError('KDD\'s format needs the "kdd" extractor. Take it out of plugins.disabled.')
    extraction = Extraction(host, kinds, None)
    for tracked in batches:
        rows = end_rows(extraction.rows(tracked), kinds)
        yield rows.drop(columns=list(IDENTITY)).astype({"duration": int}) if kdd else rows


def write_rows(batches: Iterable[Tracked], host: Host, output: Path, kdd: bool) -> Iterator[None]:
    """Write the rows to a file, yielding after each batch."""
    with row_writer(output, header=not kdd) as write:
        for rows in ahead(connection_rows(batches, host, kdd)):
            yield write(rows)


def end_rows(rows: pd.DataFrame, kinds: Iterable[type[Extractor]], *more: str) -> pd.DataFrame:
    """The last snapshot of each connection, without the tracker's own columns."""
    names = [*IDENTITY, *(column.name for kind in kinds for column in kind.columns), *more]
    needed = rows[[name for name in rows if name in names or name in FIELDS]]
    return with_community_id(needed.take(np.flatnonzero(rows["event"] == "end")))[names]
