"""Sorts a stretch of evidence into groups: one second, one class, and one sender or one flooded target."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sentinel.capture.packets import ICMP, ICMP6, RST
from sentinel.connections.layout import SECOND
from sentinel.detection import doubts
from sentinel.kernels import Array

OWN_SHARE = 0.25
"""With less of a target's forgeable traffic than this, a sender is one of a crowd, or a bystander."""
MAX_GROUPS = 2000
"""In one second. Those with verified evidence are kept, and then the largest."""
_SPREAD = 0x5851F42D4C957F2D
"""Multiplies an address's upper half, so that subnet and host numbers do not cancel out."""
_SOLITARY = re.compile("scan|sweep|probe|recon", re.IGNORECASE)


@dataclass
class Group:
    second: int
    label: str
    crowd: bool
    rows: Array
    """Positions in the evidence."""


class Stretch:
    """Evidence in time order, as the arrays that tallies are made from."""

    def __init__(self, evidence: pd.DataFrame) -> None:
        def column(name: str) -> Array:
            return evidence[name].to_numpy()

        self.evidence = evidence
        self.ts, self.time, self.clock = column("ts"), column("time"), column("clock")
        self.last = self.ts + column("elapsed")
        self.senders, self.receivers = column("sender_key"), column("receiver_key")
        self.verified, self.confidence = column("_verified"), column("confidence")
        self.addresses = evidence["sender_ip"].array, evidence["receiver_ip"].array
        self.dropped = 0
        first, reverse, protocol = column("_first"), column("reversed"), column("protocol")
        sent, heard = (
            np.where(r, column("orig_packets"), column("resp_packets")) for r in (~reverse, reverse)
        )
        reset = np.where(reverse, column("orig_flags"), column("resp_flags")) & RST != 0
        refused = column("unreachable") | (reset & (column("trust") == 0))
        self.doubt, self.since = column("_doubt"), column("_since")
        weight, grave = column("_weight"), self.doubt == doubts.NONE
        self.packets = np.where(first, sent, column("new_packets"))
        self.sums = np.stack(
            [
                *(
                    first,
                    self.packets,
                    first & refused,
                    first & ~refused & (heard == 0),
                    first * self.confidence,
                ),
                *(weight, weight * grave, weight * self.verified, weight * (grave & self.verified)),
            ],
            axis=1,
        )
        # Addresses, where a key may stand for a whole /64
        sources = np.where(
            reverse, *(column(f"{e}_hi") * _SPREAD + column(f"{e}_lo") for e in ("dst", "src"))
        )
        port = np.where(reverse, column("src_port"), column("dst_port"))
        ports = np.where((protocol == ICMP) | (protocol == ICMP6), -1, port)
        self.members = sources, self.receivers, ports, protocol
        self._labels, self._names = pd.factorize(evidence["_label"])
        self._seconds = self.clock // SECOND
        self.share = self._share_of_target()

    def groups(self) -> Iterator[Group]:
        """In order of time, then of first appearance, so that hash values never show in the output."""
        solitary = np.array([bool(_SOLITARY.search(name)) for name in self._names])[self._labels]
        crowd = (self.share < OWN_SHARE) & ~solitary & (self.evidence["_reason"] == "").to_numpy()
        ids = _number(self._seconds, self._labels * 2 + crowd, np.where(crowd, self.receivers, self.senders))
        order, sizes = np.argsort(ids, kind="stable"), np.bincount(ids)
        starts = np.cumsum(sizes) - sizes
        seconds = self._seconds[order[starts]]
        by_size = np.lexsort((-sizes, np.bincount(ids, self.verified) == 0, seconds))
        rank = np.arange(len(sizes)) - np.searchsorted(seconds, seconds[by_size])
        self.dropped = int(sizes[by_size[rank >= MAX_GROUPS]].sum())
        for number in np.sort(by_size[rank < MAX_GROUPS]).tolist():
            rows = order[starts[number] : starts[number] + sizes[number]]
            yield Group(int(seconds[number]), self._names[self._labels[rows[0]]], bool(crowd[rows[0]]), rows)

    def _share_of_target(self) -> Array:
        """Each sender's part in that second's forgeable evidence on its target; 1 on verified rows."""
        target = _number(self._seconds, self.receivers)
        pair = _number(target, self.senders)
        load = np.maximum(self.packets, 1) * ~self.verified
        share = np.bincount(pair, load)[pair] / np.maximum(np.bincount(target, load)[target], 1)
        return np.where(self.verified, 1.0, share)


def _number(*keys: Array) -> Array:
    """A number for each distinct combination, in order of first appearance."""
    ids = pd.factorize(keys[0])[0]
    for key in keys[1:]:
        ids = pd.factorize(ids * len(key) + pd.factorize(key)[0])[0]
    return ids
