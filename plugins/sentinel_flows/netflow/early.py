"""Data sets that came before their template."""

from collections import Counter, OrderedDict, deque
from collections.abc import Hashable

from sentinel_flows.netflow.batch import Stamp

MAX_BYTES = 16 << 20
OVERHEAD = 1024
"""Bytes that holding a set costs beyond its own."""
LONGEST_HOLD = 3600
"""Seconds. After that, a template's number may have come to mean something else."""
NO_TEMPLATE = "without a template (sets of records)"


class EarlySets:
    def __init__(self, skipped: Counter[str]) -> None:
        self._skipped = skipped
        self._sets: OrderedDict[Hashable, deque[tuple[bytes, Stamp]]] = OrderedDict()
        self._bytes = 0

    def hold(self, template: Hashable, data: bytes, stamp: Stamp) -> None:
        self._sets.setdefault(template, deque()).append((data, stamp))
        self._bytes += len(data) + OVERHEAD
        while self._bytes > MAX_BYTES:
            self._drop_oldest()

    def release(self, template: Hashable, now: float) -> list[tuple[bytes, Stamp]]:
        sets = self._sets.pop(template, ())
        self._bytes -= sum(len(data) + OVERHEAD for data, _ in sets)
        fresh = [
            (data, stamp) for data, stamp in sets if now - stamp.exported - stamp.correction <= LONGEST_HOLD
        ]
        if len(fresh) < len(sets):
            self._skipped[NO_TEMPLATE] += len(sets) - len(fresh)
        return fresh

    def expire(self, now: float = float("inf")) -> None:
        """Give up on the sets that have waited too long, or on all."""
        while self._sets:
            _, stamp = next(iter(self._sets.values()))[0]
            if now - stamp.exported - stamp.correction <= LONGEST_HOLD:
                return
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        """Of the template that has been missing for longest."""
        template, sets = next(iter(self._sets.items()))
        self._bytes -= len(sets.popleft()[0]) + OVERHEAD
        self._skipped[NO_TEMPLATE] += 1
        if not sets:
            del self._sets[template]
