"""Tables that are an extractor's source, such as node telemetry."""

import pandas as pd

from sentinel.core.errors import PluginError, SentinelError
from sentinel.core.rows import TELEMETRY
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.tables.names import key, quoted


def is_telemetry(extractor: type[Extractor] | None) -> bool:
    """Whether this extractor reads a table, and says which node and period each row is about."""
    if extractor is None or extractor.source != "table":
        return False
    return set(TELEMETRY.identity) <= {
        column.name for column in extractor.columns if column.role == "context"
    }


def with_extracted(rows: pd.DataFrame, host: Host) -> tuple[pd.DataFrame, type[Extractor] | None]:
    """The rows with the declared columns of the extractor that accepts them, and that extractor.

    Its features are then what is learnt and scored. A declared column takes the place of its namesake.
    """
    takers = {
        name: extractor
        for name, kind in host.classes(Extractor).items()
        if kind.source == "table" and (extractor := host.create(Extractor, name)).accepts(list(rows))
    }
    if not takers:
        return _with_later_columns(rows, host), None
    if len(takers) > 1:
        raise SentinelError(f"The extractors {quoted(takers)} each accept this table. Disable all but one.")
    ((name, extractor),) = takers.items()
    declared = [column.name for column in extractor.columns]
    try:
        added = extractor.extract(rows.copy(deep=False), None)[declared].set_axis(rows.index)
    except SentinelError:
        raise
    except Exception as error:
        raise PluginError(f'The extractor "{name}" failed on this table: {error!r}') from error
    spelling = {key(name): name for name in declared}
    rows = rows.rename(columns=lambda column: spelling.get(key(str(column)), column))
    return rows.loc[:, ~rows.columns.duplicated()].assign(**added), type(extractor)


def _with_later_columns(rows: pd.DataFrame, host: Host) -> pd.DataFrame:
    """Rows that an earlier release wrote, with the columns that their extractors have gained since."""
    present = {key(str(column)) for column in rows}
    for kind in host.classes(Extractor).values():
        lacking = [c for c in kind.columns if c.role == "feature" and key(c.name) not in present]
        if lacking and len(lacking) < len(kind.columns) and all(c.absent is not None for c in lacking):
            rows = rows.assign(**{column.name: column.absent for column in lacking})
    return rows
