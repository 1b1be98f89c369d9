"""The functions of the Python API that have no other home."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sentinel.host.host import Host
from sentinel.sources.packets import track_captures

if TYPE_CHECKING:
    import pandas as pd


def extract(captures: Path | str | Sequence[Path | str], *, host: Host | None = None) -> pd.DataFrame:
    """One row for each connection, in start order. `attrs["counts"]` says what was skipped."""
    paths = [Path(captures)] if isinstance(captures, Path | str) else map(Path, captures)
    counts: Counter[str] = Counter()
    host = host or Host()
    tracked = track_captures(paths, host, counts)
    # Reading has begun, and goes on while these load.
    import pandas as pd

    from sentinel.features.export import connection_rows

    rows = pd.concat(connection_rows(tracked, host)).sort_values("ts", kind="stable", ignore_index=True)
    rows.attrs["counts"] = dict(+counts)
    return rows
