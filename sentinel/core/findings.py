"""What sentinel concludes: evidence, incidents, decisions and blocks.

Times are seconds since the epoch, in packet time.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal


class Verdict(StrEnum):
    TRUSTED = "trusted"
    SUSPICIOUS = "suspicious"
    MALICIOUS = "malicious"


class Status(StrEnum):
    TRUSTED = "Trusted"
    SUSPICIOUS = "Suspicious"
    WAITING = "Waiting"
    BLOCKED = "Blocked"


@dataclass(frozen=True)
class Traits:
    """How the incidents of one class are made and handled. With the defaults, no class is silent."""

    verdict: Verdict | None = None
    """A model's class gets it unless the user chooses another. A detector's findings get none graver."""
    blames: Literal["sender", "sender or target"] = "sender or target"
    """With the second, a crowd of unverified senders is one incident on its target, and accuses nobody."""
    bystanders: bool = False
    """Honest clients of a target under attack can get this class.

    A sender is then accused only for a large share of all evidence on the target, not just of this class's.
    """
    may_block: bool = True
    idle: float | None = None
    """Seconds without new evidence that end an incident. None takes the setting `incidents.idle`."""
    least_packets: float = 0
    """The fewest with which one connection can open an incident by itself."""
    rank: int = 0
    """Higher ranks are listed first."""
    needs: tuple[str, ...] = ()
    """What a source must have to show the class: `PAYLOAD`, or columns that a source may lack."""


@dataclass(frozen=True)
class Evidence:
    """A detector's finding about one of the rows that it was shown."""

    row: int
    """The row's position in the frame."""
    label: str
    reason: str
    verdict: Verdict = Verdict.SUSPICIOUS
    node: str | None = None
    """The end of the connection to blame. By default, the sender."""
    forgeable: bool = True
    """False claims that forged packets cannot cause this. It holds only on verified connections."""
    failures_since: float | None = None
    """For a break-in, when the sender's refused logins began."""


@dataclass(frozen=True)
class Incident:
    """Evidence of one class against one node, or against one target of many sources."""

    id: str
    label: str
    verdict: Verdict
    stage: Literal["opened", "escalated", "ongoing", "ended"]
    time: float
    """When the incident reached this stage."""
    first_seen: float
    last_seen: float
    node: str | None
    """Who is blamed: an address, an IPv6 prefix or a telemetry node. None for many sources."""
    src_ip: str | None = None
    dst_ip: str | None = None
    """The target, if there is only one. Likewise `dst_port` and `protocol`."""
    dst_port: int | None = None
    protocol: str | None = None
    connections: int = 0
    forgeable_connections: int = 0
    """Those of `connections` that are not verified."""
    packets: int = 0
    sources: int = 1
    targets: int = 1
    ports: int = 0
    confidence: float = 1.0
    verified: bool = False
    """The verdict stands on evidence that forged packets cannot produce."""
    blockable: bool = True
    """The evidence is of a kind and a weight that an honest client would not give."""
    reasons: tuple[str, ...] = ()
    context: dict[str, object] = field(default_factory=dict)
    """The extractors' context columns, from one of the connections."""
    action: str = "alert only"
    """What was done about it, or why nothing was."""
    failures_since: float | None = None
    """For a break-in, when the sender's refused logins began. A later session may be the intruder's."""
    doubt: str = ""
    """Why it is not `blockable`, or else why it is not `verified`."""
    rank: int = 0
    """Its class's. Higher ranks are listed first."""


@dataclass(frozen=True)
class Decision:
    """A change of a node's status."""

    node: str
    status: Status
    time: float
    reason: str
    expires_at: float | None = None
    incident: str | None = None


@dataclass(frozen=True)
class Block:
    """A node that may not send, for a short wait or a full block."""

    node: str
    status: Status
    reason: str
    expires_at: float | None
    """None lasts until released, which only telemetry nodes get."""
