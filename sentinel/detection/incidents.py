"""Gathers evidence into incidents, a second of packet time at a go."""

from __future__ import annotations

import hashlib
from collections import Counter, OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network
from typing import Literal

import numpy as np
import pandas as pd

from sentinel.connections.layout import SECOND
from sentinel.core.findings import Incident, Verdict
from sentinel.detection import tally as t
from sentinel.detection.evidence import NOVEL
from sentinel.detection.grouping import Group, Stretch
from sentinel.detection.network import direction
from sentinel.detection.tally import Tally
from sentinel.features.extraction import declared_columns
from sentinel.host.host import Host
from sentinel.kernels import Array

MAX_TALLIES = 50_000
MAX_MEMBERS = 2_000_000
"""Distinct sources, targets and ports remembered, among all tallies. Past it those counts stop rising."""
CROWD_MEMORY = 10
"""Seconds for which a flood's stragglers still count to it."""
FLOOD_PACKETS = 100
"""The fewest with which one connection can be a flood by itself."""
EXPLAINED_ROWS = 16

Explain = Callable[[pd.DataFrame, str], Sequence[object]]
"""What made the model give these rows this class."""
Witness = Callable[[str, Array], None]
"""Is told an incident's id, and the numbers of some of its connections."""
Key = tuple[str, bool, int]
Stage = Literal["opened", "escalated", "ongoing", "ended"]


class Listener:
    """Is told of incidents and of time. By itself it does nothing."""

    def respond(self, incident: Incident) -> None:
        """Called at every stage. "Ongoing" comes at most once a second, while there is new evidence."""

    def advance(self, now: float) -> None:
        """Called after every batch."""

    def quiet_until(self, node: str) -> float:
        """The node's connections that began before this time are no evidence."""
        return 0.0


class Incidents:
    def __init__(
        self,
        host: Host,
        listener: Listener,
        counts: Counter[str],
        explain: Explain,
        witness: Witness | None = None,
    ) -> None:
        self._rules, self._network = host.settings.incidents, host.settings.network
        self._context = [column.name for column in declared_columns(host) if column.role == "context"]
        self._listener, self._counts, self._drivers = listener, counts, explain
        self._tallies: OrderedDict[Key, Tally] = OrderedDict()  # the longest untouched first
        self._pending: list[pd.DataFrame] = []
        self._members = 0
        self._witness = witness

    def add(self, evidence: list[pd.DataFrame], steady_clock: int) -> None:
        """The current second waits until it is whole, so that batch borders change nothing."""
        self._pending += evidence
        second = steady_clock // SECOND
        if any(part["clock"].iloc[0] < second * SECOND for part in self._pending):
            rows = pd.concat(self._pending).sort_values(["clock", "connection"], kind="stable")
            whole = int(rows["clock"].searchsorted(second * SECOND))
            self._pending = [rows.iloc[whole:]] if whole < len(rows) else []
            self._take(Stretch(rows.iloc[:whole]))
        self._expire(second)

    def finish(self, now: float) -> None:
        if self._pending:
            self.add([], max(part["clock"].iloc[-1] for part in self._pending) + SECOND)
        while self._tallies:
            self._end(next(iter(self._tallies)), now)

    def _take(self, stretch: Stretch) -> None:
        for group in stretch.groups():
            self._expire(group.second)
            key = self._key(stretch, group)
            tally = self._tallies.get(key) or _new_tally(stretch, group, crowd=key[1])
            rows = group.rows
            if tally.node:
                quiet = max(map(self._listener.quiet_until, (tally.node, tally.sender)))
                # A login that landed just ahead of the block must still be told of.
                rows = rows[(stretch.ts[rows] >= quiet) | ~np.isnan(stretch.since[rows])]
            if len(rows):
                self._keep(key, tally)
                tally.touched = group.second
                self._assess(tally, stretch, rows)
                if self._witness:
                    tally.unwitnessed.append(stretch.evidence["connection"].to_numpy()[rows])
                    while tally.id and tally.unwitnessed:
                        self._witness(tally.id, tally.unwitnessed.pop())
        self._counts["evicted: evidence"] += stretch.dropped

    def _key(self, stretch: Stretch, group: Group) -> Key:
        first = group.rows[0]
        on_target = group.label, True, int(stretch.receivers[first])
        flood = self._tallies.get(on_target)
        recent = flood and flood.verdict and group.second - flood.touched <= CROWD_MEMORY
        if group.crowd or (recent and len(group.rows) <= 2 and not stretch.verified[group.rows].any()):
            return on_target
        return group.label, False, int(stretch.senders[first])

    def _keep(self, key: Key, tally: Tally) -> None:
        self._tallies[key] = tally
        self._tallies.move_to_end(key)
        if len(self._tallies) > MAX_TALLIES:
            self._counts["evicted: incidents"] += 1
            self._end(next(iter(self._tallies)), tally.time)

    def _assess(self, tally: Tally, stretch: Stretch, rows: Array) -> None:
        tally.sums += stretch.sums[rows].sum(axis=0)
        tally.time = max(tally.time, float(stretch.time[rows[-1]]))
        tally.first_seen = min(tally.first_seen, float(stretch.ts[rows].min()))
        tally.last_seen = max(tally.last_seen, float(stretch.last[rows].max()))
        for which, members in enumerate(tally.sets):
            before, values = len(members), stretch.members[which][rows].tolist()
            if before < t.CROWD or self._members < MAX_MEMBERS:
                members.update(values)
            elif not members.issuperset(values):
                tally.capped.add(which)
            self._members += len(members) - before
        verdict, before_now = tally.judge(self._rules), tally.verdict
        certain = (stretch.confidence[rows] >= self._rules.certainty) & (stretch.share[rows] == 1)
        if "flood" in tally.label.lower():  # a lone ping to a busy target looks like one of its crowd
            certain &= stretch.packets[rows] >= FLOOD_PACKETS
        if not verdict and (before_now or (tally.node and tally.label != NOVEL and certain.any())):
            verdict = Verdict.SUSPICIOUS
        if not verdict:
            return
        tally.verdict = verdict
        tally.weigh(self._rules, stretch.verified[rows], stretch.doubt[rows])
        if (since := np.fmin.reduce(stretch.since[rows])) < (tally.failures_since or np.inf):
            tally.failures_since = float(since)
        if verdict is not before_now:
            self._explain(tally, stretch.evidence.take(rows[-EXPLAINED_ROWS:]))
        self._tell(tally, "ongoing" if verdict is before_now else "escalated" if before_now else "opened")

    def _explain(self, tally: Tally, rows: pd.DataFrame) -> None:
        identity = f"{tally.label} {tally.node or tally.receiver} {tally.first_seen:.6f}"
        tally.id = tally.id or hashlib.sha256(identity.encode()).hexdigest()[:12]
        details = [reason for reason in rows["_reason"].unique() if reason][:3]
        if not details:
            details = [str(driver) for driver in self._drivers(rows, tally.label)]
        tally.details = tuple(details)
        context = {name: rows[name].tolist()[-1] for name in self._context if name in rows}
        tally.context = {name: value for name, value in context.items() if pd.notna(value) and value != ""}
        if self._network.home:
            tally.context["direction"] = direction(tally.sender, tally.receiver, self._network)

    def _expire(self, second: int) -> None:
        while self._tallies:
            key, tally = next(iter(self._tallies.items()))
            if second - tally.touched <= self._rules.idle:
                return
            self._end(key, tally.time + self._rules.idle)

    def _end(self, key: Key, now: float) -> None:
        tally = self._tallies.pop(key)
        self._members -= sum(map(len, tally.sets))
        if tally.verdict:
            tally.time = max(tally.time, now)
            tally.verified = tally.proven(self._rules)
            self._tell(tally, "ended")

    def _tell(self, tally: Tally, stage: Stage) -> None:
        assert tally.verdict
        connections = int(tally.sums[t.CONNECTIONS])
        incident = Incident(
            id=tally.id,
            label=tally.label,
            verdict=tally.verdict,
            stage=stage,
            time=tally.time,
            first_seen=tally.first_seen,
            last_seen=tally.last_seen,
            node=tally.node,
            src_ip=tally.sender if tally.node else None,
            dst_ip=tally.receiver if len(tally.sets[t.TARGETS]) == 1 else None,
            dst_port=tally.port,
            protocol=t.PROTOCOL_NAMES.get(tally.only(t.PROTOCOLS) or 0),
            connections=connections,
            forgeable_connections=max(0, connections - int(tally.sums[t.VERIFIED])),
            packets=int(tally.sums[t.PACKETS]),
            sources=len(tally.sets[t.SOURCES]),
            targets=len(tally.sets[t.TARGETS]),
            ports=tally.ports,
            confidence=float(tally.sums[t.CONFIDENCE] / connections) if connections else 1.0,
            verified=tally.verified,
            blockable=tally.blockable,
            reasons=(tally.summary(), *tally.details),
            context=tally.context,
            failures_since=tally.failures_since,
            doubt=tally.doubt,
        )
        self._listener.respond(incident)


def _new_tally(stretch: Stretch, group: Group, crowd: bool) -> Tally:
    first = group.rows[0]
    sender, receiver = (str(addresses[first]) for addresses in stretch.addresses)
    return Tally(group.label, None if crowd else _node(sender, receiver), sender, receiver, float("inf"))


def _node(sender: str, receiver: str) -> str:
    """An IPv6 sender is its /64, unless it shares that with the receiver or sends to a group."""
    if ":" in sender:
        with suppress(ValueError):
            prefix, target = IPv6Network((sender, 64), strict=False), IPv6Address(receiver)
            return sender if target in prefix or target.is_multicast else str(prefix)
    return sender
