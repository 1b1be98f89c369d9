"""`extract`: the chain as far as the features."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sentinel.core.background import ahead
from sentinel.core.errors import SentinelError
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.sources.reading import read_traffic
from sentinel.sources.recognition import recognise

if TYPE_CHECKING:
    import pandas as pd


def extract(
    captures: Path | str | Sequence[Path | str], *, host: Host | None = None, source: str | None = None
) -> pd.DataFrame:
    """One row for each connection of captures or logs, in start order.

    `attrs["counts"]` says what was skipped. `source` names the source plugin to read the files with.
    """
    paths = [Path(captures)] if isinstance(captures, Path | str) else list(map(Path, captures))
    counts: Counter[str] = Counter()
    parts = connection_rows(paths, host or Host(), counts, source)
    import pandas as pd

    rows = pd.concat(parts).sort_values("ts", kind="stable", ignore_index=True)
    rows.attrs["counts"] = dict(+counts)
    return rows


def connection_rows(
    paths: list[Path], host: Host, counts: Counter[str], source: str | None = None, layout: str | None = None
) -> Iterator[pd.DataFrame]:
    """One for each connection. `layout` names an extractor whose columns alone are wanted."""
    offered = {name: kind for name, kind in host.classes(Extractor).items() if kind.layout is not None}
    if layout and layout not in offered:
        known = ", ".join(["sentinel", *offered])
        raise SentinelError(f'No enabled extractor has the format "{layout}". Choose from: {known}.')
    inputs = recognise(paths, host, source)
    inputs.captures += inputs.tables  # the reader of captures says what is wrong with them
    batches = read_traffic(inputs, host, counts, host.classes(Extractor).values())
    # Reading has begun, and goes on while these load.
    from sentinel.engine.chain import Chain
    from sentinel.engine.featurizing import Featurizing
    from sentinel.features.export import end_rows

    stage = Featurizing(host, [offered[layout]] if layout else None, ids=False)
    parts = (end_rows(batch.rows, stage.kinds) for batch in ahead(Chain(stage).run(batches)))
    if not layout:
        return parts
    kind = offered[layout]
    return (rows[[column.name for column in kind.columns]].astype(dict(kind.layout or {})) for rows in parts)
