"""Puts the rows of whole tables into the order of their periods."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.tables.names import find
from sentinel.tables.times import epoch_seconds

EPOCH = 1e8
"""A period's number beyond this is a time."""


def schedule(tables: Sequence[pd.DataFrame], length: float) -> pd.DataFrame:
    """For each row of the tables in turn: its `node`, `place` among the periods, and `time`.

    Files that continue each other, or hold different nodes, are merged. One that has a node's periods
    over again is another run, and follows. Without a time column, periods are `length` seconds apart.
    """
    done = pd.DataFrame({"node": [], "place": [], "time": []})
    for table in filter(len, tables):
        part = _schedule(table.reset_index(drop=True), length)
        shared = pd.MultiIndex.from_frame(part[["node", "place"]]).isin(
            pd.MultiIndex.from_frame(done[["node", "place"]])
        )
        if shared.any() and part["place"].min() <= done["place"].min():
            part["place"] += done["place"].max() - part["place"].min() + 1
            part["time"] += max(0, done["time"].max() - part["time"].min() + length)
        done = pd.concat([done, part], ignore_index=True) if len(done) else part
    return done


def _schedule(table: pd.DataFrame, length: float) -> pd.DataFrame:
    if table["period"].isna().all():
        place = table.groupby("node").cumcount().to_numpy() + 1.0
    else:
        place = _seconds(table["period"], "period")
    clock = find(table.columns, "ts")
    time = _seconds(table[clock], clock) if clock else place if place.min() > EPOCH else place * length
    return pd.DataFrame({"node": table["node"], "place": place, "time": time})


def _seconds(column: pd.Series, name: str) -> np.ndarray:
    values = epoch_seconds(column, f'the column "{name}"')
    if len(wrong := np.flatnonzero(~np.isfinite(values))):
        raise SentinelError(
            f'Row {wrong[0] + 1} of the telemetry has no "{name}", and others do. Fill it in.'
        )
    return values
