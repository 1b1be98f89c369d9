"""Gathers evidence into incidents, a second of packet time at a go."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network
from itertools import groupby, pairwise
from operator import attrgetter

import numpy as np
import pandas as pd

from sentinel.connections.layout import SECOND
from sentinel.core.findings import Incident, Verdict
from sentinel.detection import doubts
from sentinel.detection.case import SETS, SOURCES, Case, Details
from sentinel.detection.grouping import Group, Stretch
from sentinel.detection.open_cases import Key, OpenCases
from sentinel.detection.outbox import Explain, Outbox
from sentinel.detection.traits import declared_traits
from sentinel.host.host import Host
from sentinel.kernels import Array

CROWD_MEMORY = 10
"""Seconds for which a flood's stragglers still count to it."""
BURST = 10
"""So many seconds' worth of `incidents.per_second` may open at once."""
STRETCH = 1 << 16
"""About so many rows are worked on at a time."""

Witness = Callable[[str, Array], None]
"""Is told an incident's id, and the numbers of some of its connections."""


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
        self._rules, self._traits = host.settings.incidents, declared_traits(host)
        self._listener, self._counts, self._witness = listener, counts, witness
        self._cases, self._outbox = OpenCases(self._rules.idle), Outbox(explain, host.settings.network)
        self._pending: list[pd.DataFrame] = []
        self._earliest = math.inf
        self._allowances: dict[str, tuple[int, int]] = {}
        """For each class, a second and how many more unverified incidents could open in it."""
        self._blockable: set[int] = set()
        """The senders that an incident in the outbox may get blocked."""
        self._overflowing: dict[str, tuple[Case, Verdict]] = {}
        """The overflow cases that have grown in this second, each with its gravest verdict."""

    def add(self, evidence: list[pd.DataFrame], steady_clock: int) -> None:
        """The current second waits until it is whole, so that batch borders change nothing."""
        for part in filter(len, evidence):
            self._pending.append(part)
            self._earliest = min(self._earliest, part["clock"].to_numpy().min())
        second = steady_clock // SECOND
        if self._earliest < second * SECOND:
            rows = pd.concat(self._pending, ignore_index=True)
            order = _in_order(rows)
            seconds = rows["clock"].to_numpy()[order] // SECOND
            whole = int(seconds.searchsorted(second))
            self._pending = [rows.take(order[whole:])] if whole < len(rows) else []
            self._earliest = seconds[whole] * SECOND if self._pending else math.inf
            for start, stop in pairwise(sorted({*seconds.searchsorted(seconds[:whole:STRETCH]), whole})):
                self._take(Stretch(rows.take(order[start:stop]), self._traits, self._rules.certainty))
        self._expire(second)
        self._send()

    def finish(self, now: float) -> None:
        if self._pending:
            self.add([], max(part["clock"].max() for part in self._pending) + SECOND)
        for case in self._cases.expired(math.inf):
            self._end(case, now)
            self._send()

    def _send(self, stretch: Stretch | None = None) -> None:
        if stretch:
            self._outbox.explain(stretch.evidence)
        self._blockable.clear()
        for incident in self._outbox.incidents():
            self._listener.respond(incident)

    def _take(self, stretch: Stretch) -> None:
        for second, same_second in groupby(stretch.groups(), attrgetter("second")):
            groups = list(same_second)
            if any(group.sender_key in self._blockable for group in groups):
                self._send(stretch)  # a block decides which of the sender's next rows count
            self._expire(second)
            for group in groups:
                self._count(stretch, group)
            while self._overflowing:
                self._tell_overflow(*self._overflowing.popitem()[1], stretch)
        self._counts["evicted: evidence"] += stretch.dropped
        self._send(stretch)

    def _count(self, stretch: Stretch, group: Group) -> None:
        key = self._key(stretch, group)
        case = self._cases.get(key)
        if case is None:
            node = _node(group.sender, group.receiver) if key[1] == "sender" else None
            case = Case(group.label, self._traits(group.label), node, group.sender, group.receiver)
        quiet = self._listener.quiet_until
        if not (
            counted := stretch.since(group, max(quiet(case.node), quiet(case.sender))) if case.node else group
        ):
            return
        self._touch(key, case, counted)
        self._grow(case, stretch, counted)
        if self._witness:
            case.unwitnessed.append(stretch.connections[counted.rows])
        verdict = case.judge(self._rules)
        if not verdict and (case.verdict or case.summed or (case.node and counted.certain)):
            verdict = Verdict.SUSPICIOUS
        if not verdict:
            return
        if case.id or case.some_verified or self._may_open(case, group.second):
            self._assess(case, counted, verdict)
        else:
            self._sum_up(case, stretch, counted, verdict)

    def _key(self, stretch: Stretch, group: Group) -> Key:
        on_target = group.label, "target", group.receiver_key
        if group.crowd:
            return on_target
        few = len(group.rows) <= 2 and stretch.receivers[group.rows[-1]] == group.receiver_key
        if few and not group.verified:
            flood = self._cases.get(on_target)
            if flood and (flood.verdict or flood.summed) and group.second - flood.touched <= CROWD_MEMORY:
                return on_target
        return group.label, "sender", group.sender_key

    def _touch(self, key: Key, case: Case, group: Group) -> None:
        if evicted := self._cases.touch(key, case, group.second, group.verified):
            self._counts["evicted: incidents"] += not evicted.summed
            self._end(evicted, case.time)

    def _grow(self, case: Case, stretch: Stretch, group: Group) -> None:
        case.add(group.sums, group)
        for which, values in enumerate(stretch.members):
            self._cases.remember(case, which, values[group.rows].tolist())

    def _assess(self, case: Case, group: Group, verdict: Verdict) -> None:
        before, case.verdict, case.summed = case.verdict, verdict, False
        case.weigh(self._rules, group)
        if group.failures_since < (case.failures_since or math.inf):
            case.failures_since = group.failures_since
        if verdict is not before:
            self._outbox.ask(case, group)
        if case.blockable:
            self._blockable.add(group.sender_key)
        self._tell(case, before)

    def _tell(self, case: Case, before: Verdict | None) -> None:
        if not case.id:
            case.name()
        while self._witness and case.unwitnessed:
            self._witness(case.id, case.unwitnessed.pop())
        self._outbox.tell(case, "ongoing" if case.verdict is before else "escalated" if before else "opened")

    def _may_open(self, case: Case, second: int) -> bool:
        """Whether the class has room for one more unverified incident.

        Each new case that is refused uses up room too, so none opens for as long as they come too fast.
        """
        rate = self._rules.per_second
        then, left = self._allowances.get(case.label, (second, rate * BURST))
        left = min(left + max(second - then, 0) * rate, rate * BURST)
        self._allowances[case.label] = max(second, then), max(left - (left > 0 or not case.summed), -rate)
        return left > 0

    def _sum_up(self, case: Case, stretch: Stretch, group: Group, verdict: Verdict) -> None:
        """Count the case in its class's overflow case, in place of an incident of its own."""
        key = case.label, "overflow", 0
        total = self._cases.get(key) or Case(case.label, case.traits, None, "", case.receiver, overflow=True)
        if case.summed and total.sums.weight:
            self._grow(total, stretch, group)
        else:
            total.add(case.sums, case)
            total.capped |= case.capped
            for which in SETS:
                self._cases.remember(total, which, list(case.sets[which]))
        total.unwitnessed += case.unwitnessed
        case.summed, case.unwitnessed = True, []
        self._touch(key, total, group)
        gravest = self._overflowing.get(case.label, (total, total.verdict))[1]
        self._overflowing[case.label] = total, gravest if gravest is Verdict.MALICIOUS else verdict

    def _tell_overflow(self, total: Case, verdict: Verdict, stretch: Stretch) -> None:
        if (total.touched, total.label) in stretch.overfull:
            total.capped |= {SOURCES}
        rate = f"over {self._rules.per_second:,} a second"
        total.details = Details((f"stands for the unverified incidents of this class, which came at {rate}",))
        before, total.verdict, total.doubt = total.verdict, verdict, doubts.SUMMED
        self._tell(total, before)

    def _expire(self, second: int) -> None:
        for case in self._cases.expired(second):
            self._end(case, case.time + self._cases.idle(case))

    def _end(self, case: Case, now: float) -> None:
        if case.verdict:
            case.time = max(case.time, now)
            case.verified = case.proven(self._rules)
            self._outbox.tell(case, "ended")


def _in_order(evidence: pd.DataFrame) -> Array:
    """The rows' positions by time. Ties go by connection and class, which no batch border can change."""
    codes, labels = pd.factorize(evidence["label"])
    alphabetical = np.argsort(np.argsort(np.array(labels, object)))[codes]
    return np.lexsort((alphabetical, evidence["connection"].to_numpy(), evidence["clock"].to_numpy()))


def _node(sender: str, receiver: str) -> str:
    """An IPv6 sender is its /64, unless it shares that with the receiver or sends to a group."""
    if ":" in sender:
        with suppress(ValueError):
            prefix, target = IPv6Network((sender, 64), strict=False), IPv6Address(receiver)
            return sender if target in prefix or target.is_multicast else str(prefix)
    return sender
