"""Connection rows as they are written out."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from sentinel.connections.community import FIELDS
from sentinel.connections.rows import with_community_id
from sentinel.core.rows import CONNECTION
from sentinel.host.contracts import Extractor

FACTS = "reversed", "orig_packets", "resp_packets"
"""What stored rows need beside their identity and features, to be judged again as they first were."""
LOGGED = ("dst_name",)


def stored_columns(kinds: Iterable[type[Extractor]], *more: str) -> list[str]:
    return [*CONNECTION.identity, *(column.name for kind in kinds for column in kind.columns), *FACTS, *more]


def end_rows(rows: pd.DataFrame, kinds: Iterable[type[Extractor]], *more: str) -> pd.DataFrame:
    """The last snapshot of each connection, without the tracker's own columns."""
    names = stored_columns(kinds, *(name for name in LOGGED if name in rows), *more)
    needed = rows[[name for name in rows if name in names or name in FIELDS]]
    return with_community_id(needed.take(np.flatnonzero(rows["event"] == "end")))[names]
