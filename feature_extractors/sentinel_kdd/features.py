"""Joins the three groups of features."""

from typing import Any

import numpy as np
import pandas as pd

from sentinel import Payload
from sentinel_kdd import content, services
from sentinel_kdd.columns import WINDOWS
from sentinel_kdd.windows import Windows

PROTOCOL, SERVICE = pd.CategoricalDtype(list(services.PROTOCOLS)), pd.CategoricalDtype(list(services.NAMES))


class Features:
    def __init__(self) -> None:
        self._content, self._windows = content.Content(), Windows()

    def extract(self, rows: pd.DataFrame, payload: Payload) -> pd.DataFrame:
        columns = _basic(rows)
        if payload.available:
            columns.update(zip(content.NAMES, self._content.extract(rows, payload), strict=True))
        else:
            columns.update({name: np.full(len(rows), np.nan) for name in content.NAMES})
        windows = self._windows.extract(payload.records(rows), columns["flag"])
        columns.update({column.name: windows[column.name] for column in WINDOWS})
        return pd.DataFrame(columns, copy=False)


def _basic(rows: pd.DataFrame) -> dict[str, Any]:
    raw = {name: rows[name].to_numpy() for name in ("protocol", "src_port", "dst_port")}
    protocol, service = services.classify(*raw.values())
    state = rows["state"].cat
    flag = np.where(protocol == 0, state.codes, np.int8(list(state.categories).index("SF")))
    land = raw["src_port"] == raw["dst_port"]
    for half in "hi", "lo":
        land &= rows[f"src_{half}"].to_numpy() == rows[f"dst_{half}"].to_numpy()
    # Zeek gives no sizes for a TCP connection of which it saw a single packet.
    sized = (protocol != 0) | ~(rows["orig_packets"].to_numpy() + rows["resp_packets"].to_numpy() <= 1)
    return {
        "duration": rows["elapsed"].to_numpy(),
        "protocol_type": pd.Categorical.from_codes(protocol, dtype=PROTOCOL, validate=False),
        "service": pd.Categorical.from_codes(service, dtype=SERVICE, validate=False),
        "flag": pd.Categorical.from_codes(flag, state.categories, validate=False),
        "src_bytes": rows["orig_bytes"].to_numpy() * sized,
        "dst_bytes": rows["resp_bytes"].to_numpy() * sized,
        "land": land.view(np.int8),
        "wrong_fragment": rows["bad_fragments"].to_numpy(),
        "urgent": rows["urgent_packets"].to_numpy(),
    }
