"""Rows of a table of flows, dressed as connection rows so that they can make incidents."""

import numpy as np
import pandas as pd

from sentinel.capture.packets import ICMP, TCP, UDP
from sentinel.connections.layout import SECOND, SNAPSHOT
from sentinel.kernels import to_frame
from sentinel.tables.names import find
from sentinel.tables.times import epoch_seconds

PROTOCOLS = {"tcp": TCP, "6": TCP, "udp": UDP, "17": UDP, "icmp": ICMP, "1": ICMP}


def as_connections(table: pd.DataFrame) -> pd.DataFrame | None:
    """Rows in time order, whose `slot` is their place in the table. None unless it says who, whom and when.

    A table cannot prove a handshake, so its evidence is never verified.
    """

    def column(*names: str) -> pd.Series:
        name = next(filter(None, (find(table.columns, name) for name in names)), None)
        return table[name] if name else pd.Series(None, table.index, "str")

    src, dst = column("src_ip").astype("str"), column("dst_ip").astype("str")
    known = (src.notna() & dst.notna() & column("ts").notna()).to_numpy()
    if not known.any():
        return None
    times = np.nan_to_num(epoch_seconds(column("ts"), "the time column"))
    state = column("flag", "conn_state")
    # As in a capture, a reply to nothing is the responder's doing.
    reverse = state.isin(["SHR", "RSTRH"]).to_numpy()
    sender, receiver = src.where(~reverse, dst), dst.where(~reverse, src)
    rows = np.zeros(len(table), SNAPSHOT)
    rows["slot"], rows["connection"] = np.arange(len(rows)), np.arange(len(rows)) + 1
    rows["ts"], rows["time"], rows["clock"] = times, times, times * SECOND
    rows["sender_key"] = rows["src_lo"] = pd.factorize(sender)[0]
    rows["receiver_key"] = pd.factorize(receiver)[0]
    port = column("dst_port").where(~reverse, column("src_port"))
    rows["dst_port"] = pd.to_numeric(port, errors="coerce").fillna(-1).clip(-1, 65535)
    protocol = column("protocol_type", "proto", "protocol").astype("str").str.lower()
    rows["protocol"] = protocol.map(PROTOCOLS).fillna(0)
    rows["unreachable"], rows["resp_packets"] = state.isin(["REJ"]), ~state.isin(["S0"])
    frame = to_frame(rows).assign(sender_ip=sender.array, receiver_ip=receiver.array)
    return frame[known].sort_values("clock", kind="stable", ignore_index=True)
