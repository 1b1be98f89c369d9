"""Sums a stretch of evidence into groups: one second, one class, and one sender or one flooded target."""

from collections.abc import Callable, Iterator
from itertools import starmap
from typing import NamedTuple

import numpy as np
import pandas as pd

from sentinel.connections.layout import SECOND
from sentinel.core.findings import Traits
from sentinel.detection import doubts
from sentinel.kernels import Array

OWN_SHARE = 0.25
"""With less of a target's forgeable traffic than this, a sender is one of a crowd, or a bystander."""
MAX_GROUPS = 2000
"""Without verified evidence, in one second. The largest are kept."""


class Sums(NamedTuple):
    connections: float = 0
    packets: float = 0
    uncounted: float = 0
    """Rows whose packets are unknown."""
    refused: float = 0
    unanswered: float = 0
    confidence: float = 0
    weight: float = 0
    grave: float = 0
    """The weight that has no doubt on it."""
    verified: float = 0
    verified_grave: float = 0


class Group(NamedTuple):
    second: int
    label: str
    crowd: bool
    sender_key: int
    receiver_key: int
    sender: str
    receiver: str
    rows: Array
    """Positions in the evidence, in time order."""
    sums: list[float]
    """In the order of `Sums`."""
    time: float
    first_seen: float
    last_seen: float
    failures_since: float
    verified: bool
    """Some row is."""
    certain: bool
    """Some row is enough for an incident by itself."""
    doubt: int
    """The least among its rows, and `verified_doubt` among those that are verified."""
    verified_doubt: int


class Stretch:
    """Whole seconds of evidence, in time order. All work for each row is done here, on arrays."""

    def __init__(self, evidence: pd.DataFrame, traits: Callable[[str], Traits], certainty: float) -> None:
        self.evidence = evidence
        column = self._column
        self._labels, names = pd.factorize(evidence["label"])
        self._names, kinds = np.array(names, object), [traits(name) for name in names]
        self._seconds, self._verified = column("clock") // SECOND, column("verified")
        self._senders, self.receivers = column("sender_key"), column("receiver_key")
        self.connections = column("connection")
        self.members = column("address_key"), self.receivers, column("port"), column("protocol")
        """What a case counts the distinct values of, in the order of `case.SETS`."""
        self.dropped = 0
        """Rows past `MAX_GROUPS`, and `overfull` the seconds and classes that lost them."""
        self.overfull: set[tuple[int, str]] = set()

        def trait(read: Callable[[Traits], object]) -> Array:
            return np.array([read(kind) for kind in kinds])[self._labels]

        first, weight, confidence = column("first"), column("weight"), column("confidence")
        packets, grave = np.nan_to_num(column("packets")), column("doubt") == doubts.NONE
        sums = (
            *(first, packets, np.isnan(column("packets")), first & column("refused")),
            *(first & column("unanswered"), first * confidence, weight, weight * grave),
            *(weight * self._verified, weight * (grave & self._verified)),
        )
        self._sums = np.stack(sums, axis=1)
        target = _number(self._seconds, self.receivers)
        share = self._share(target, packets)
        self._certain = (
            (confidence >= certainty) & (share == 1) & (packets >= trait(lambda t: t.least_packets))
        )
        self._crowd = trait(lambda t: t.blames != "sender") & (evidence["reason"] == "").to_numpy()
        if len(kinds) > 1:
            in_class = self._share(_number(target, self._labels), packets)
            share = np.where(trait(lambda t: t.bystanders), share, in_class)
        self._crowd &= share < OWN_SHARE

    def groups(self) -> Iterator[Group]:
        """In order of time, then of first appearance, so that hash values never show in the output."""
        whose = np.where(self._crowd, self.receivers, self._senders)
        ids = _number(self._seconds, self._labels * 2 + self._crowd, whose)
        order, sizes = np.argsort(ids, kind="stable"), np.bincount(ids)
        heads = order[np.cumsum(sizes) - sizes]
        seconds, verified = self._seconds[heads], np.bincount(ids, self._verified) > 0
        by_size = np.lexsort((-sizes, verified, seconds))
        kept = verified.copy()
        kept[by_size] |= np.arange(len(sizes)) - np.searchsorted(seconds, seconds[by_size]) < MAX_GROUPS
        self.dropped, lost = int(sizes[~kept].sum()), heads[~kept]
        self.overfull = set(zip(self._seconds[lost].tolist(), self._names[self._labels[lost]], strict=True))
        return self._summed(order[np.repeat(kept, sizes)], sizes[kept])

    def since(self, group: Group, time: float) -> Group | None:
        """The group without the connections that began before `time`, if any are left."""
        if group.first_seen >= time:
            return group
        # A login that landed just ahead of a block must still be told of.
        login = ~np.isnan(self._column("failures_since")[group.rows])
        rows = group.rows[(self._column("first_seen")[group.rows] >= time) | login]
        return next(self._summed(rows, np.array([len(rows)]))) if len(rows) else None

    def _summed(self, rows: Array, sizes: Array) -> Iterator[Group]:
        """`rows` has each group's positions, one group after another, and `sizes` how many each has."""
        starts = np.cumsum(sizes) - sizes
        heads, column = rows[starts], self._column
        fields = (
            self._seconds[heads],
            self._names[self._labels[heads]],
            *(values[heads] for values in (self._crowd, self._senders, self.receivers)),
            *(self.evidence[name].array.take(heads).to_numpy() for name in ("sender_ip", "receiver_ip")),
        )
        doubt, verified = column("doubt")[rows], self._verified[rows]
        totals = (
            np.add.reduceat(self._sums[rows], starts),
            column("time")[rows[starts + sizes - 1]],
            np.minimum.reduceat(column("first_seen")[rows], starts),
            np.maximum.reduceat(column("last_seen")[rows], starts),
            np.fmin.reduceat(column("failures_since")[rows], starts),
            np.logical_or.reduceat(verified, starts),
            np.logical_or.reduceat(self._certain[rows], starts),
            np.minimum.reduceat(doubt, starts),
            np.minimum.reduceat(np.where(verified, doubt, doubts.NOVELTY), starts),
        )
        each = (
            rows[start : start + size] for start, size in zip(starts.tolist(), sizes.tolist(), strict=True)
        )
        return starmap(
            Group, zip(*(f.tolist() for f in fields), each, *(t.tolist() for t in totals), strict=True)
        )

    def _column(self, name: str) -> Array:
        return self.evidence[name].to_numpy()

    def _share(self, whole: Array, packets: Array) -> Array:
        """Each sender's part in the forgeable evidence of its number in `whole`; 1 on verified rows."""
        pair = _number(whole, self._senders)
        load = np.maximum(packets, 1) * ~self._verified
        share = np.bincount(pair, load)[pair] / np.maximum(np.bincount(whole, load)[whole], 1)
        return np.where(self._verified, 1.0, share)


def _number(*keys: Array) -> Array:
    """A number for each distinct combination, in order of first appearance."""
    ids = pd.factorize(keys[0])[0]
    for key in keys[1:]:
        ids = pd.factorize(ids * len(key) + pd.factorize(key)[0])[0]
    return ids
