"""Sorted records as the start and end rows that extractors know from packets."""

from typing import Any

import numpy as np
import pandas as pd

from sentinel.capture.packets import ICMP, ICMP6
from sentinel.connections import layout as c
from sentinel.connections.rows import row_columns
from sentinel.connections.snapshot import write_senders
from sentinel.core.rows import CONNECTION
from sentinel.kernels import Array
from sentinel.sources.logs.completion import Columns, completed
from sentinel.sources.logs.records import ENDS, KEPT

_COUNTS = "orig_packets", "resp_packets", "orig_bytes", "resp_bytes"
_KNOWN = *ENDS, "state"
_ICMP_ERRORS = 3, 4, 5, 11, 12


def connection_rows(records: pd.DataFrame, clocks: Array, first: int, seed: int) -> pd.DataFrame:
    """Each record's start row and then its end row, both at its place on the steady clock.

    The connections are numbered from `first`. The start row has the first second's share of the traffic.
    """
    r = completed(records)
    snapshots = np.zeros(len(records), c.SNAPSHOT)
    for name in (*_KNOWN, "ts", "reversed"):
        snapshots[name] = r[name]
    snapshots["connection"], snapshots["slot"] = np.arange(len(records)) + first, np.arange(len(records)) + 1
    snapshots["start_clock"], snapshots["clock"], snapshots["time"] = clocks, clocks, r["ts"]
    icmp = np.isin(r["protocol"], (ICMP, ICMP6))
    errors = icmp & np.where(r["protocol"] == ICMP, np.isin(r["src_port"], _ICMP_ERRORS), r["src_port"] < 128)
    snapshots["one_way"] = errors
    write_senders(snapshots, seed)
    once = row_columns(snapshots) | _optional(r, errors)
    texts = {"dst_name": "name"} | {name: name for name in records.columns if name.startswith(KEPT)}
    once |= {ours: records[name].array for ours, name in texts.items()}
    twice = np.repeat(np.arange(len(records)), 2)
    columns = {name: values.take(twice) for name, values in once.items()}
    columns["event"] = pd.Categorical.from_codes(
        np.tile([c.START, c.END], len(records)), dtype=once["event"].dtype
    )
    columns["elapsed"][::2], columns["elapsed"][1::2] = np.minimum(r["duration"], 1), r["duration"]
    for name in _COUNTS:
        columns[name][::2] = np.ceil(r[name] / np.maximum(r["duration"], 1))
    columns["new_packets"] = np.where(columns["reversed"], columns["resp_packets"], columns["orig_packets"])
    return pd.DataFrame(columns, copy=False)


def _optional(r: Columns, errors: Array) -> dict[str, Any]:
    """What a log may lack is a number with a fraction, so that it can be NaN."""
    lacking = CONNECTION.may_lack.intersection(c.SNAPSHOT.names or ()).difference(_KNOWN)
    columns = {name: r.get(name, np.full(len(errors), np.nan)) for name in lacking}
    # A log does not show which packet an ICMP error answers, so it gets the benefit of the doubt.
    columns["solicited"] = np.where(errors, np.fmax(r["orig_packets"], 1), 0)
    return columns | {"logins_refused": r["refused_logins"], "login_accepted": r["logged_in"]}
