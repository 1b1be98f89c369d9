"""The table of open cases: which have been idle too long, and which must make room."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterator

from sentinel.detection.case import CROWD, Case

MAX_CASES = 50_000
"""With verified evidence, and as many again without, so that forged senders cannot push out a real one."""
MAX_MEMBERS = 2_000_000
"""Distinct sources, targets and ports remembered, among all cases. Past it those counts stop rising."""

Key = tuple[str, str, int]
"""A class; "sender", "target" or "overflow"; and that sender's or target's key."""


class OpenCases:
    def __init__(self, idle: float) -> None:
        self._idle = idle
        self._cases: dict[Key, Case] = {}
        # For each `some_verified` and idle time, the longest untouched first
        self._queues: defaultdict[tuple[bool, float], OrderedDict[Key, Case]] = defaultdict(OrderedDict)
        self._sizes = [0, 0]
        self._members = 0
        self.get = self._cases.get

    def idle(self, case: Case) -> float:
        return case.traits.idle or self._idle

    def touch(self, key: Key, case: Case, second: int, verified: bool) -> Case | None:
        """Keep the case, which has new evidence. Returns the one that made room for it, if any."""
        if key in self._cases:
            self._unqueue(key, case)
        case.touched, case.some_verified = second, case.some_verified or verified
        self._cases[key] = self._queues[case.some_verified, self.idle(case)][key] = case
        self._sizes[case.some_verified] += 1
        if self._sizes[case.some_verified] <= MAX_CASES:
            return None
        heads = (head for head in self._heads() if head[1].some_verified == case.some_verified)
        return self._pop(*min(heads, key=lambda head: (head[0] == key, head[1].touched)))

    def remember(self, case: Case, which: int, values: list[int]) -> None:
        """Add to one of the case's sets, while there is room."""
        members = case.sets[which]
        before = len(members)
        if before < CROWD or self._members < MAX_MEMBERS:
            members.update(values)
            self._members += len(members) - before
        elif not members.issuperset(values):
            case.capped |= {which}

    def expired(self, second: float) -> Iterator[Case]:
        """Remove the cases that have idled too long by this second, in the order in which they did."""
        while self._cases:
            key, case = min(self._heads(), key=lambda head: head[1].touched + self.idle(head[1]))
            if second - case.touched <= self.idle(case):
                return
            yield self._pop(key, case)

    def _heads(self) -> list[tuple[Key, Case]]:
        return [next(iter(queue.items())) for queue in self._queues.values() if queue]

    def _unqueue(self, key: Key, case: Case) -> None:
        del self._queues[case.some_verified, self.idle(case)][key]
        self._sizes[case.some_verified] -= 1

    def _pop(self, key: Key, case: Case) -> Case:
        self._unqueue(key, case)
        self._members -= sum(map(len, case.sets))
        return self._cases.pop(key)
