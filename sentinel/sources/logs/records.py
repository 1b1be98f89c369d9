"""A source's table as a frame of fixed columns. An unknown number is NaN."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sentinel.capture.packets import ICMP, ICMP6, TCP, UDP
from sentinel.capture.transport import ICMP6_PAIRS, ICMP_PAIRS
from sentinel.connections.addresses import address_halves
from sentinel.connections.layout import STATES
from sentinel.core.errors import PluginError
from sentinel.host.source import FLOW_COLUMNS, REQUIRED_COLUMNS
from sentinel.kernels import Array

ENDS = "src_hi", "src_lo", "src_port", "dst_hi", "dst_lo", "dst_port", "protocol"
SIDES = "orig", "resp"
NUMBERS = (
    *(f"{side}_{name}" for side in SIDES for name in ("packets", "bytes", "ip_bytes", "flags")),
    *("ts", "duration", "packets", "refused_logins", "logged_in"),
)
KEPT = "kept "
"""Starts the name of each of the log's own columns, so that it cannot clash with ours."""
LATEST = 2**33
"""Seconds since the epoch, in the year 2242."""


def as_records(table: Any, skipped: Counter[str]) -> pd.DataFrame:
    """Records that name no address, time or protocol that sentinel follows are counted and left out."""
    if not isinstance(table, pa.Table) or not set(REQUIRED_COLUMNS) <= set(table.column_names):
        raise PluginError(f"it must give Arrow tables with the columns {', '.join(REQUIRED_COLUMNS)}")
    columns: dict[str, Any] = {name: _numbers(table, name) for name in NUMBERS}
    columns["duration"] = np.clip(np.nan_to_num(columns["duration"]), 0, LATEST)
    protocol = _numbers(table, "protocol")
    flaws = {
        "without a valid time": ~((columns["ts"] >= 0) & (columns["ts"] < LATEST)),
        "of other protocols than TCP, UDP and ICMP": ~np.isin(protocol, (TCP, UDP, ICMP, ICMP6)),
        "without valid addresses": np.zeros(len(table), bool),
    }
    for end in "src", "dst":
        columns[f"{end}_hi"], columns[f"{end}_lo"], valid = address_halves(table[f"{end}_ip"])
        columns[f"{end}_port"] = np.nan_to_num(_numbers(table, f"{end}_port")).clip(0, 65535).astype(np.int32)
        flaws["without valid addresses"] |= ~valid
    columns["protocol"] = np.nan_to_num(protocol).clip(0, 255).astype(np.uint8)
    columns["one_way"] = _numbers(table, "one_way") == 1
    columns["lead"] = np.full(len(table), np.nan)  # how long before the other direction's record it began
    columns["state"] = (
        pc.index_in(_text(table, "state"), pa.array(STATES)).fill_null(-1).to_numpy().astype(np.int8)
    )
    _name_icmp_replies(columns)
    for name in "name", *(name for name in table.column_names if name not in FLOW_COLUMNS):
        columns[name if name == "name" else KEPT + name] = pd.array(_text(table, name), "str")
    flawed = np.zeros(len(table), bool)
    for cause, rows in flaws.items():
        skipped[cause] += int((rows & ~flawed).sum())
        flawed |= rows
    records = pd.DataFrame(columns, copy=False)
    return records[~flawed] if flawed.any() else records


def _numbers(table: Any, name: str) -> Array:
    if name not in table.column_names:
        return np.full(len(table), np.nan)
    return np.array(table[name].cast(pa.float64(), safe=False).to_numpy())


def _text(table: Any, name: str) -> Any:
    present = name in table.column_names
    return table[name].cast(pa.large_string()) if present else pa.nulls(len(table), pa.large_string())


def _name_icmp_replies(columns: dict[str, Any]) -> None:
    """As in rows from packets, a type that has a counterpart gets that in place of its code."""
    for protocol, pairs in (ICMP, ICMP_PAIRS), (ICMP6, ICMP6_PAIRS):
        at = np.flatnonzero(columns["protocol"] == protocol)
        for one, other in (*pairs, *(pair[::-1] for pair in pairs)):
            columns["dst_port"][at[columns["src_port"][at] == one]] = other
