"""The running totals of one possible incident, and how they read in plain words."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import add
from typing import Any

from sentinel.core.findings import Traits, Verdict
from sentinel.core.text import counted, span
from sentinel.detection import doubts
from sentinel.detection.grouping import Group, Sums
from sentinel.detection.schema import NO_PORT
from sentinel.host.settings.analysis import IncidentSettings
from sentinel.kernels import Array

SETS = SOURCES, TARGETS, PORTS, PROTOCOLS = range(4)
PROTOCOL_NAMES = {6: "tcp", 17: "udp", 1: "icmp", 58: "ipv6-icmp"}
CROWD = 4
"""The fewest sources that make an incident on their target."""
MANY = 5
_NOTHING = Sums()


@dataclass(slots=True)
class Details:
    """Why a verdict was reached. It is filled in later, for many cases at once."""

    reasons: tuple[str, ...] = ()
    context: dict[str, object] = field(default_factory=dict)


@dataclass(slots=True)
class Case:
    label: str
    traits: Traits
    node: str | None
    sender: str
    receiver: str
    overflow: bool = False
    """It stands for the senders whose own incidents came too fast."""
    first_seen: float = math.inf
    last_seen: float = 0.0
    touched: int = 0
    """The steady clock's second of its latest evidence, and `time` the same in packet time."""
    time: float = 0.0
    sums: Sums = _NOTHING
    sets: tuple[set[int], ...] = field(default_factory=lambda: (set(), set(), set(), set()))
    capped: frozenset[int] = frozenset()
    """The sets that lack some member."""
    some_verified: bool = False
    summed: bool = False
    """Its evidence so far is counted in an overflow case."""
    id: str = ""
    verdict: Verdict | None = None
    """The one that was last told of."""
    verified: bool = False
    blockable: bool = False
    doubt: str = ""
    failures_since: float | None = None
    details: Details | None = None
    unwitnessed: list[Array] = field(default_factory=list)
    """Connections that a witness is told of once there is an id."""

    def add(self, sums: Sequence[float], seen: "Group | Case") -> None:
        self.sums = Sums._make(map(add, self.sums, sums))
        self.time = max(self.time, seen.time)
        self.first_seen = min(self.first_seen, seen.first_seen)
        self.last_seen = max(self.last_seen, seen.last_seen)

    def name(self) -> None:
        """Give it an id, which is the same on every run of the same input."""
        who = "overflow" if self.overflow else self.node or self.receiver
        self.id = hashlib.sha256(f"{self.label} {who} {self.first_seen:.6f}".encode()).hexdigest()[:12]

    def judge(self, rules: IncidentSettings, verified_only: bool = False) -> Verdict | None:
        sums = self.sums
        weight, grave = (sums.verified, sums.verified_grave) if verified_only else (sums.weight, sums.grave)
        if self.node is None and len(self.sets[SOURCES]) < CROWD:
            return None
        if grave >= rules.malicious_after:
            return Verdict.MALICIOUS
        return Verdict.SUSPICIOUS if weight >= rules.suspicious_after else None

    def proven(self, rules: IncidentSettings) -> bool:
        """Whether the verdict stands on verified evidence."""
        return self.sums.verified == self.sums.weight or self.judge(rules, True) is self.verdict

    def weigh(self, rules: IncidentSettings, newest: Group) -> None:
        """Settle whether the verdict may block, from its newest rows and its totals."""
        self.verified = newest.verified and self.proven(rules)
        least = newest.verified_doubt if self.verified else newest.doubt
        grave = self.sums.verified_grave if self.verified else self.sums.grave
        if not self.traits.may_block:
            self.blockable, self.doubt = False, doubts.ALERTS_ONLY
        elif least != doubts.NONE or grave < min(rules.suspicious_after, rules.malicious_after):
            self.blockable, self.doubt = False, doubts.DOUBTS[least] or doubts.TOO_LITTLE
        else:
            unproven = doubts.TOO_LITTLE_VERIFIED if newest.verified else doubts.FORGEABLE
            self.blockable, self.doubt = True, "" if self.verified else unproven

    def state(self) -> dict[str, Any]:
        """The fields of an `Incident` as they stand, but for its stage, reasons and context."""
        sums, connections = self.sums, int(self.sums.connections)
        return {
            "id": self.id,
            "label": self.label,
            "verdict": self.verdict,
            "time": self.time,
            "first_seen": self.first_seen,
            "last_seen": self.last_seen,
            "node": self.node,
            "src_ip": self.sender if self.node else None,
            "dst_ip": self.receiver if len(self.sets[TARGETS]) == 1 else None,
            "dst_port": self.port,
            "protocol": PROTOCOL_NAMES.get(self.only(PROTOCOLS) or 0),
            "connections": connections,
            "forgeable_connections": max(0, connections - int(sums.verified)),
            "packets": int(sums.packets),
            "sources": len(self.sets[SOURCES]),
            "targets": len(self.sets[TARGETS]),
            "ports": self.ports,
            "confidence": sums.confidence / connections if connections else 1.0,
            "verified": self.verified,
            "blockable": self.blockable,
            "failures_since": self.failures_since,
            "doubt": self.doubt,
            "rank": self.traits.rank,
        }

    def only(self, which: int) -> int | None:
        """The set's member, if it has just one."""
        return next(iter(self.sets[which])) if len(self.sets[which]) == 1 else None

    @property
    def ports(self) -> int:
        return len(self.sets[PORTS]) - (NO_PORT in self.sets[PORTS])

    @property
    def port(self) -> int | None:
        return self.only(PORTS) if self.ports else None

    def _counted(self, which: int, count: int, noun: str) -> str:
        return ("at least " if which in self.capped else "") + counted(count, noun)

    def summary(self) -> str:
        """Such as: tried 1,000 ports on one host in 2 s, 99% refused."""
        sums, targets, port = self.sums, len(self.sets[TARGETS]), self.port
        connections, packets = int(sums.connections), int(sums.packets)
        hosts = "one host" if targets == 1 else self._counted(TARGETS, targets, "host")
        where = hosts if port is None else f"{hosts} on port {port}"
        if self.node is None:
            who = self._counted(SOURCES, len(self.sets[SOURCES]), "sender" if self.overflow else "source")
            if packets and not (sums.uncounted or self.overflow):
                what = f"{who} sent {counted(packets, 'packet')} to {where}"
            else:
                what = f"{who} made {counted(connections, 'connection')} to {where}"
        elif self.ports >= max(MANY, targets):
            what = f"tried {self._counted(PORTS, self.ports, 'port')} on {hosts}"
        elif targets >= MANY:
            what = f"tried {where}"
        elif packets > 100 * connections:
            what = f"sent {'at least ' if sums.uncounted else ''}{counted(packets, 'packet')} to {where}"
        else:
            what = f"made {counted(connections, 'connection')} to {where}"
        shares = [
            f"{count / connections:.0%} {word}"
            for count, word in ((sums.refused, "refused"), (sums.unanswered, "unanswered"))
            if count >= max(1, connections / 10)
        ]
        return ", ".join([f"{what} in {span(self.last_seen - self.first_seen)}", *shares])
