"""What a row of evidence holds, and how it is made from a connection row.

Nothing after this reads a connection's columns. A column that the source lacks counts as unknown.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sentinel.capture.packets import ICMP, ICMP6, RST, TCP
from sentinel.kernels import Array

COLUMNS = {
    "clock": "When the row was given, in microseconds on a clock that never steps back",
    "time": "The same moment in seconds since the epoch",
    "connection": "The connection's number in its stream",
    "first_seen": "The time of the connection's first packet",
    "last_seen": "The time of its latest packet",
    "label": "The class",
    "sender_ip": "Who is blamed: an address or, in a foreign table, a host name",
    "receiver_ip": "The other end",
    "sender_key": "A number for the sender. An IPv6 sender from another /64 is that /64",
    "address_key": "A number for the sender's own address",
    "receiver_key": "A number for the receiver",
    "port": "The receiver's port, or NO_PORT where there is none or it is unknown",
    "protocol": "The IP protocol number, or 0 where it is unknown",
    "first": "The connection has not been evidence of this class before",
    "packets": "The sender's packets that no earlier row has counted, or NaN where they are unknown",
    "refused": "The receiver is known to have refused the connection",
    "unanswered": "The receiver is known to have sent nothing",
    "weight": "How many connections the row counts for",
    "confidence": "The model's confidence in the class, or 1 for a detector's finding",
    "doubt": "Why the row may neither make a verdict malicious nor block: a position in `doubts.DOUBTS`",
    "verified": "Forged packets cannot have caused the row",
    "reason": "A detector's reason, or empty for a model's row",
    "failures_since": "For a break-in, when the sender's refused logins began. Otherwise NaN",
}
FEATURE, CONTEXT = "feature.", "context."
"""Prefixes of the other columns: the model's features, for explanations, and the extractors' context."""
NO_PORT = -1
PACKETS_PER_CONNECTION = 500
"""A flood inside one flow weighs as much as a connection for each so many packets."""
_ESTABLISHED = "S1", "S2", "S3", "SF", "RSTO", "RSTR"


class Flagged:
    """The rows at some positions of a batch. Only the columns that are asked for are copied."""

    def __init__(self, rows: pd.DataFrame, at: Array) -> None:
        self.rows, self.at = rows, at

    def __getitem__(self, name: str) -> Array:
        return self.rows[name].to_numpy()[self.at]

    def column(self, name: str) -> Any:
        """The values in their own type, which may be text or categories."""
        return self.rows[name].array.take(self.at)

    def number(self, name: str) -> Array:
        """A column that the source may lack: NaN stands for what is unknown."""
        if name not in self.rows:
            return np.full(len(self.at), np.nan)
        if isinstance(kind := self.rows[name].dtype, np.dtype) and kind.kind in "biuf":
            return self[name].astype(float)
        values = pd.Series(self.column(name), dtype=object)
        return pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)

    def sides(self, originator: str, responder: str) -> tuple[Array, Array]:
        """A pair of columns as the sender's and the receiver's."""
        reverse, one, other = self["reversed"], self.number(originator), self.number(responder)
        return np.where(reverse, other, one), np.where(reverse, one, other)

    def in_state(self, *states: str) -> Array:
        if "state" not in self.rows:
            return np.zeros(len(self.at), bool)
        return np.asarray(pd.Series(self.column("state")).isin(states))


def make_evidence(
    flagged: Flagged,
    label: str,
    first: Array,
    judged: Mapping[str, Any],
    features: Mapping[str, str],
    context: Iterable[str],
    turned: Array | None = None,
) -> pd.DataFrame:
    """A row of evidence for each flagged row.

    `judged` has the columns that the model or detector decides: `confidence`, `doubt`, `verified` and perhaps
    others. `features` maps the model's names to the rows' spellings. Where `turned`, the receiver is blamed.
    """
    size, protocol = len(first), np.nan_to_num(flagged.number("protocol"))
    port = flagged.sides("src_port", "dst_port")[1]
    sent, heard = flagged.sides("orig_packets", "resp_packets")
    new, flags = flagged.number("new_packets"), flagged.sides("orig_flags", "resp_flags")[1]
    packets = np.where(first & ~np.isnan(sent), sent, new)
    # Logs prove no handshake, but where they report one, the packets are a transfer and no flood.
    session = flagged["verified"] | (np.isnan(flags) & (protocol == TCP) & flagged.in_state(*_ESTABLISHED))
    load = np.nan_to_num(np.where(np.isnan(new), packets, new)) * ~session // PACKETS_PER_CONNECTION
    columns = {
        **{name: flagged[name] for name in ("clock", "time", "connection")},
        "first_seen": flagged["ts"],
        "last_seen": flagged["ts"] + np.nan_to_num(flagged.number("elapsed")),
        "label": _repeated(label, size),
        **_ends(flagged, turned),
        "port": np.where((port >= 0) & ~np.isin(protocol, (ICMP, ICMP6)), port, NO_PORT).astype(np.int32),
        "protocol": protocol.astype(np.uint8),
        "first": first,
        "packets": packets,
        **_outcome(flagged, heard, flags),
        "weight": (first + load.clip(0, 1 << 30)).astype(np.int32),
        "reason": _repeated("", size),
        "failures_since": np.nan,
        **judged,
        **{FEATURE + name: flagged.column(spelling) for name, spelling in features.items()},
        **{CONTEXT + name: flagged.column(name) for name in context if name in flagged.rows},
    }
    return pd.DataFrame(columns, copy=False)


def carried(evidence: pd.DataFrame, prefix: str, at: Array) -> pd.DataFrame:
    """The features or the context of the rows at these positions, under their own names."""
    names = [name for name in evidence.columns if name.startswith(prefix)]
    return evidence[names].take(at).set_axis([name.removeprefix(prefix) for name in names], axis=1)


def _repeated(text: str, size: int) -> Any:
    return pd.Categorical.from_codes(np.zeros(size, np.int8), pd.Index([text]), validate=False)


def _ends(flagged: Flagged, turned: Array | None) -> dict[str, Any]:
    ends: dict[str, Any] = {}
    for part in "ip", "key":
        sender, receiver = (pd.Series(flagged.column(f"{end}_{part}")) for end in ("sender", "receiver"))
        if turned is not None:
            sender, receiver = sender.mask(turned, receiver), receiver.mask(turned, sender)
        ends |= {f"sender_{part}": sender, f"receiver_{part}": receiver}
    address = ends["sender_key"].to_numpy(np.int64, copy=True)
    if (ipv6 := ends["sender_ip"].str.contains(":", regex=False).to_numpy(bool)).any():
        address[ipv6] = pd.util.hash_pandas_object(ends["sender_ip"][ipv6], index=False).to_numpy().view("i8")
    return {**ends, "address_key": address}


def _outcome(flagged: Flagged, heard: Array, flags: Array) -> dict[str, Array]:
    """From the receiver's packets and TCP flags where those are known, and otherwise from the state."""
    trust = flagged.number("trust")
    reset = (np.nan_to_num(flags).astype(int) & RST != 0) & (trust == 0)
    refused = np.where(np.isnan(flags + trust), flagged.in_state("REJ"), reset)
    refused |= flagged.number("unreachable") > 0
    silent = np.where(
        flagged["reversed"], flagged.in_state("SHR", "RSTRH"), flagged.in_state("S0", "SH", "RSTOS0")
    )
    return {"refused": refused, "unanswered": ~refused & np.where(np.isnan(heard), silent, heard == 0)}
