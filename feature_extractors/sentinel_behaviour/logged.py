"""Rows from logs, which lack payload and may lack flags or packet counts."""

import numpy as np
import pandas as pd

from sentinel.kernels import Array
from sentinel_behaviour import columns as c
from sentinel_behaviour.probes import FEW_PACKETS
from sentinel_behaviour.rows import ACK, FAILED_LOGIN, GOOD_LOGIN, SYN, TCP

UNKNOWABLE = [
    column.name
    for column in (*c.SESSIONS, *c.LOGINS)
    if column.name not in ("like_sessions", "login_unclear")
]


def assume(rows: pd.DataFrame, records: Array) -> None:
    """Fill in what the kernels need and the log does not say. A doubt goes in the sender's favour."""

    def unknown(name: str) -> Array:
        return np.isnan(rows[name].to_numpy())

    for side in "orig", "resp":
        records[f"{side}_packets"][unknown(f"{side}_packets")] = 1
    tcp, silent = records["protocol"] == TCP, records["orig_bytes"] + records["resp_bytes"] == 0
    # A connection's start row has only its first second's share, so its end row decides.
    sent, heard = (np.repeat(records[f"{side}_packets"][1::2], 2) for side in ("orig", "resp"))
    counted = ~unknown("orig_packets") & ~unknown("orig_bytes")
    bare = counted & silent & (sent <= np.where(heard, 2, FEW_PACKETS)) & (heard <= 1)
    flagless = tcp & unknown("opening")
    records["opening"][flagless] = np.where(bare, SYN, ACK)[flagless]
    records["trust"][flagless & ~bare & (heard > 0)] = 1
    records["turns"] = ~silent
    # A log does not show whether acknowledgements advance, as those of a download do.
    under_way = tcp & (records["opening"] & (SYN | ACK) == ACK) & (np.maximum(sent, heard) > FEW_PACKETS)
    records["trust"][under_way | (flagless & ~counted)] = 1


def logins(rows: pd.DataFrame) -> Array:
    failed = np.where(rows["logins_refused"].to_numpy() > 0, FAILED_LOGIN, 0)
    return np.where(rows["login_accepted"].to_numpy() == 1, GOOD_LOGIN, failed).astype(np.int8)
