"""The running totals of one possible incident, and how they read in plain words."""

from dataclasses import dataclass, field

import numpy as np

from sentinel.core.findings import Verdict
from sentinel.core.text import counted, span
from sentinel.detection import doubts
from sentinel.host.settings.analysis import IncidentSettings
from sentinel.kernels import Array

SUMS = (
    *("connections", "packets", "refused", "unanswered", "confidence"),
    *("weight", "grave_weight", "verified_weight", "verified_grave_weight"),
)
CONNECTIONS, PACKETS, REFUSED, UNANSWERED, CONFIDENCE, WEIGHT, GRAVE, VERIFIED, VERIFIED_GRAVE = range(9)
SETS = SOURCES, TARGETS, PORTS, PROTOCOLS = range(4)
PROTOCOL_NAMES = {6: "tcp", 17: "udp", 1: "icmp", 58: "ipv6-icmp"}
CROWD = 4
"""The fewest sources that make an incident on their target."""
MANY = 5


@dataclass
class Tally:
    label: str
    node: str | None
    sender: str
    receiver: str
    first_seen: float
    last_seen: float = 0.0
    touched: int = 0
    """The steady clock's second of its latest evidence, and `time` the same in packet time."""
    time: float = 0.0
    sums: Array = field(default_factory=lambda: np.zeros(len(SUMS)))
    sets: tuple[set[int], ...] = field(default_factory=lambda: tuple(set() for _ in SETS))
    capped: set[int] = field(default_factory=set)
    """The sets that had no room for some member."""
    id: str = ""
    verdict: Verdict | None = None
    verified: bool = False
    blockable: bool = False
    doubt: str = ""
    failures_since: float | None = None
    details: tuple[str, ...] = ()
    context: dict[str, object] = field(default_factory=dict)
    unwitnessed: list[Array] = field(default_factory=list)
    """Connections that a witness is told of once there is an id."""

    def judge(self, rules: IncidentSettings, verified_only: bool = False) -> Verdict | None:
        weight, grave = (VERIFIED, VERIFIED_GRAVE) if verified_only else (WEIGHT, GRAVE)
        if self.node is None and len(self.sets[SOURCES]) < CROWD:
            return None
        if self.sums[grave] >= rules.malicious_after:
            return Verdict.MALICIOUS
        return Verdict.SUSPICIOUS if self.sums[weight] >= rules.suspicious_after else None

    def proven(self, rules: IncidentSettings) -> bool:
        """Whether the verdict stands on verified evidence."""
        return bool(self.sums[VERIFIED] == self.sums[WEIGHT]) or self.judge(rules, True) is self.verdict

    def weigh(self, rules: IncidentSettings, verified: Array, doubt: Array) -> None:
        """Settle whether the verdict may block, from its newest rows and its totals."""
        self.verified = bool(verified.any()) and self.proven(rules)
        least = int(doubt[verified].min() if self.verified else doubt.min())
        enough = self.sums[VERIFIED_GRAVE if self.verified else GRAVE] >= min(
            rules.suspicious_after, rules.malicious_after
        )
        self.blockable = bool(enough) and least == doubts.NONE
        if not self.blockable:
            self.doubt = doubts.DOUBTS[least] or doubts.TOO_LITTLE
        elif not self.verified:
            self.doubt = doubts.TOO_LITTLE_VERIFIED if verified.any() else doubts.FORGEABLE
        else:
            self.doubt = ""

    def only(self, which: int) -> int | None:
        """The set's member, if it has just one."""
        return next(iter(self.sets[which])) if len(self.sets[which]) == 1 else None

    @property
    def ports(self) -> int:
        return len(self.sets[PORTS]) - (-1 in self.sets[PORTS])

    @property
    def port(self) -> int | None:
        return self.only(PORTS) if self.ports else None

    def _counted(self, which: int, count: int, noun: str) -> str:
        return ("at least " if which in self.capped else "") + counted(count, noun)

    def summary(self) -> str:
        """Such as: tried 1,000 ports on one host in 2 s, 99% refused."""
        connections, packets = int(self.sums[CONNECTIONS]), int(self.sums[PACKETS])
        targets = len(self.sets[TARGETS])
        hosts = "one host" if targets == 1 else self._counted(TARGETS, targets, "host")
        ports = "" if self.port is None else f" on port {self.port}"
        if self.node is None:
            sources = self._counted(SOURCES, len(self.sets[SOURCES]), "source")
            deed = (
                f"sent {counted(packets, 'packet')}"
                if packets
                else f"made {counted(connections, 'connection')}"
            )
            what = f"{sources} {deed} to one host{ports}"
        elif self.ports >= max(MANY, targets):
            what = f"tried {self._counted(PORTS, self.ports, 'port')} on {hosts}"
        elif targets >= MANY:
            what = f"tried {hosts}{ports}"
        elif packets > 100 * connections:
            what = f"sent {counted(packets, 'packet')} to {hosts}{ports}"
        else:
            what = f"made {counted(connections, 'connection')} to {hosts}{ports}"
        shares = [
            f"{self.sums[which] / connections:.0%} {word}"
            for which, word in ((REFUSED, "refused"), (UNANSWERED, "unanswered"))
            if self.sums[which] >= max(1, connections / 10)
        ]
        return ", ".join([f"{what} in {span(self.last_seen - self.first_seen)}", *shares])
