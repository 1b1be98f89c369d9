"""Sums of the traffic over time and by host, gathered in bounded memory."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sentinel.capture.packets import TCP, UDP

CAP = 100_000
"""Lines in each table. Past it the quietest go, so the sums become lower bounds."""
_WAITING = 1 << 18
_SUMS = {"connections": "sum", "bytes": "sum", "first": "min", "last": "max"}
_KEYS = {
    "moments": ["moment", "label"],
    "sent": ["sender", "label"],
    "received": ["receiver", "label"],
    "pairs": ["sender", "receiver"],
    "used": ["sender", "protocol", "port"],
    "offered": ["receiver", "protocol", "port"],
}


class Traffic:
    """Call it with scored rows. A connection counts once, with its last class, at its start time."""

    def __init__(self, cap: int = CAP) -> None:
        self.resolution = 1
        """Seconds in a `moment`."""
        self.pruned = False
        self._cap = cap
        self._tables: dict[str, pa.Table] = {}
        self._waiting: list[pa.Table] = []

    def __call__(self, rows: pd.DataFrame) -> None:
        at = np.flatnonzero(rows["event"] == "end")
        if not len(at):
            return

        def numbers(name: str) -> np.ndarray:
            return np.nan_to_num(rows[name].to_numpy()[at])

        def text(name: str) -> pa.Array:
            return pa.array(rows[name].array.take(at)).cast(pa.string())

        protocol, start = numbers("protocol").astype(np.uint8), numbers("ts")
        port = np.where(numbers("reversed"), numbers("src_port"), numbers("dst_port")).astype(np.int32)
        columns = {
            "sender": text("sender_ip"),
            "receiver": text("receiver_ip"),
            "label": text("predicted"),
            "protocol": protocol,
            "port": np.where((protocol == TCP) | (protocol == UDP) | (protocol == 0), port, -1),
            "moment": start.astype(np.int64),
            "connections": np.ones(len(at), np.int64),
            "bytes": (numbers("orig_bytes") + numbers("resp_bytes")).astype(np.int64),
            "first": start,
            "last": start + numbers("elapsed"),
        }
        self._waiting.append(pa.table(columns))
        if sum(map(len, self._waiting)) >= _WAITING:
            self._fold()

    def tables(self) -> dict[str, pd.DataFrame]:
        """The sums by each set of keys. Empty if there was no connection."""
        self._fold()
        return {name: table.to_pandas() for name, table in self._tables.items()}

    def _fold(self) -> None:
        if not self._waiting:
            return
        new, self._waiting = pa.concat_tables(self._waiting), []
        for name, keys in _KEYS.items():
            table = new.select([*keys, *_SUMS])
            if name in self._tables:
                table = pa.concat_tables([self._tables[name], table])
            self._tables[name] = self._by_time(table) if name == "moments" else self._busiest(table, keys)

    def _by_time(self, table: pa.Table) -> pa.Table:
        while True:
            moments = table["moment"].to_numpy() // self.resolution * self.resolution
            table = _summed(table.set_column(0, "moment", pa.array(moments)), _KEYS["moments"])
            if len(table) <= self._cap:
                return table
            self.resolution *= {1: 60, 60: 60, 3600: 24}.get(self.resolution, 2)

    def _busiest(self, table: pa.Table, keys: list[str]) -> pa.Table:
        table = _summed(table, keys)
        if len(table) <= self._cap:
            return table
        self.pruned = True
        return table.take(pc.sort_indices(table, [("connections", "descending")])[: self._cap])


def _summed(table: pa.Table, keys: list[str]) -> pa.Table:
    sums = table.group_by(keys, use_threads=False).aggregate(list(_SUMS.items()))
    names = [f"{name}_{how}" for name, how in _SUMS.items()]
    return sums.select([*keys, *names]).rename_columns([*keys, *_SUMS])
