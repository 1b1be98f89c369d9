"""Tables as batches, and what a table of flows says of who, whom and when."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sentinel.capture.packets import ICMP, TCP, UDP
from sentinel.connections import layout as c
from sentinel.connections.addresses import address_halves
from sentinel.connections.snapshot import write_senders
from sentinel.core.rows import TABLE, Batch
from sentinel.kernels import SEED, Array
from sentinel.tables.names import find
from sentinel.tables.options import TableOptions
from sentinel.tables.read import read_pieces
from sentinel.tables.times import epoch_seconds

PROTOCOLS = {"tcp": TCP, "6": TCP, "udp": UDP, "17": UDP, "icmp": ICMP, "1": ICMP}
_STATES = pd.CategoricalDtype(list(c.STATES))


def read_tables(paths: Iterable[Path], options: TableOptions) -> Iterator[Batch]:
    """One by one, since each may spell its columns in its own way."""
    for path in paths:
        for piece in read_pieces(path, options, ()):
            yield Batch(TABLE, piece.rows, origin=path)


def connection_columns(table: pd.DataFrame, first: int) -> dict[str, Any] | None:
    """What the table tells of the columns that connection rows have. None unless it says who, whom and when.

    Connections are numbered from `first`. A table cannot prove a handshake, so none is verified. `event` is
    blank on a row that lacks one of the three, and "end" on the others unless the table has snapshots.
    """

    def column(*names: str) -> pd.Series:
        name = next(filter(None, (find(table.columns, name) for name in names)), None)
        return table[name] if name else pd.Series(None, table.index, "str")

    def numbers(*names: str) -> Array:
        return pd.to_numeric(column(*names), errors="coerce").to_numpy(np.float64, na_value=np.nan)

    src, dst = column("src_ip").astype("str"), column("dst_ip").astype("str")
    known = (src.notna() & dst.notna() & column("ts").notna()).to_numpy()
    if not known.any():
        return None
    times = epoch_seconds(column("ts"), "the time column")
    state = _coded(column("flag", "conn_state"), {name.lower(): code for code, name in enumerate(c.STATES)})
    reverse = _reversed(column("reversed"), state, column("probe"))
    keyed = np.zeros(len(table), c.SNAPSHOT)
    keyed["reversed"] = reverse
    for end, addresses in ("src", src), ("dst", dst):
        keyed[f"{end}_hi"], keyed[f"{end}_lo"] = _halves(addresses)
    write_senders(keyed, SEED)
    events = column("event")
    snapshots = events.isin(c.EVENTS).all()
    packets = {name: numbers(name) for name in ("orig_packets", "resp_packets")}
    return {
        "event": (events.astype("str") if snapshots else pd.Series("end", table.index)).where(known).array,
        "connection": np.arange(len(table)) + first,
        "slot": np.zeros(len(table), np.int32),
        **dict.fromkeys(("ts", "time"), times),
        "clock": np.round(np.nan_to_num(times) * c.SECOND).astype(np.int64),
        # Other programs' durations are in units of their own.
        "elapsed": np.nan_to_num(numbers("duration")) if "community_id" in table else np.zeros(len(table)),
        "src_ip": src.array,
        "dst_ip": dst.array,
        "sender_ip": src.where(~reverse, dst).array,
        "receiver_ip": dst.where(~reverse, src).array,
        **{name: keyed[name].copy() for name in ("sender_key", "receiver_key", "reversed", "verified")},
        **{name: keyed[name].copy() for name in ("src_hi", "src_lo", "dst_hi", "dst_lo")},
        **{name: numbers(name).clip(0, 65535) for name in ("src_port", "dst_port")},
        "protocol": _coded(column("protocol_type", "proto", "protocol"), PROTOCOLS),
        "state": pd.Categorical.from_codes(np.nan_to_num(state, nan=-1).astype(np.int8), dtype=_STATES),
        "orig_bytes": numbers("orig_bytes", "src_bytes"),
        "resp_bytes": numbers("resp_bytes", "dst_bytes"),
        **packets,
        "new_packets": np.where(reverse, packets["resp_packets"], packets["orig_packets"]),
    }


def _coded(column: pd.Series, codes: dict[str, int]) -> Array:
    places, values = pd.factorize(column)
    found = (codes.get(str(value).strip().lower().removesuffix(".0"), np.nan) for value in values)
    return np.asarray(np.array([*found, np.nan], float)[places])


def _reversed(stated: pd.Series, state: Array, probe: pd.Series) -> Array:
    """Whether the responder is the sender, as of a reply to nothing."""
    said = _coded(stated, {"true": 1, "1": 1, "false": 0, "0": 0})
    # Rows that 0.1.0 wrote do not say, but its `probe` column knows a stray reply.
    replied = np.isin(state, (c.SHR, c.RSTRH)) | (_coded(probe, {"reply": 1}) == 1)
    return np.asarray(np.where(np.isnan(said), replied, said == 1))


def _halves(addresses: pd.Series) -> tuple[Array, Array]:
    """A host that goes by a name gets a hash of that."""
    hi, lo, valid = address_halves(pa.chunked_array([pa.array(addresses.array).cast(pa.large_string())]))
    hi[~valid] = lo[~valid] = pd.util.hash_array(addresses[~valid].to_numpy(object)).view(np.int64)
    return hi, lo
