"""A connection or a fragmented datagram as a key, and the time during which that key means it."""

from typing import Any

import numpy as np
import pandas as pd

from sentinel.kernels import Array

SPAN = np.dtype([("key", "u8"), ("first", "i8"), ("last", "i8")])
"""Times are in microseconds since the epoch."""
ADDRESSES = "src_hi", "src_lo", "dst_hi", "dst_lo"


def digest(*fields: Any) -> Array:
    key = np.zeros(len(fields[0]), np.uint64)
    for field in fields:
        key = pd.util.hash_array(key + np.asarray(field).astype(np.uint64))
    return key


def flow_keys(items: Array | pd.DataFrame) -> Array:
    """The same for a connection's row and for its packets in either direction."""
    ends = [[items[f"{end}_{part}"] for part in ("hi", "lo", "port")] for end in ("src", "dst")]
    return digest(items["protocol"], digest(*ends[0]) + digest(*ends[1]))


def quoted_keys(packets: Array) -> Array:
    """Of the connections that these ICMP errors answer."""
    told = digest(packets["dst_hi"], packets["dst_lo"], packets["quoted_src_port"])
    tried = digest(packets["quoted_dst_hi"], packets["quoted_dst_lo"], packets["quoted_dst_port"])
    return digest(packets["quoted_protocol"], told + tried)


def datagram_keys(pieces: Array) -> Array:
    return digest(*(pieces[name] for name in (*ADDRESSES, "protocol", "fragment_id")))


def spans(keys: Array, first: Array, last: Array) -> Array:
    return np.rec.fromarrays([keys, first, last], SPAN)


class Spans:
    def __init__(self, parts: list[Array]) -> None:
        table = pd.DataFrame(np.concatenate([np.empty(0, SPAN), *parts])).sort_values("first")
        table["last"] = table.groupby("key")["last"].cummax()
        self._table, self._keys = table, pd.Index(table["key"].unique())

    def cover(self, keys: Array, times: Array) -> Array:
        """Whether each key is wanted at its time."""
        covered: Array = self._keys.get_indexer(pd.Index(keys)) >= 0
        if covered.any():
            at = np.flatnonzero(covered)
            asked = pd.DataFrame({"key": keys[at], "first": times[at], "at": at}).sort_values("first")
            latest = pd.merge_asof(asked, self._table, on="first", by="key")
            covered[latest["at"]] = latest["first"] <= latest["last"]
        return covered
