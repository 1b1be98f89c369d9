"""Takes verdicts through the policy and the safety rules, and has the actions carry out what is left."""

import logging
import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from sentinel.core.errors import SentinelError
from sentinel.core.failures import Failures
from sentinel.core.findings import Block, Incident, Status, Verdict
from sentinel.core.nodes import ADDRESS, kind_of
from sentinel.core.text import span
from sentinel.detection import doubts
from sentinel.detection.incidents import Listener
from sentinel.host.settings import Settings
from sentinel.response.dispatch import Notifications
from sentinel.response.guards import Attack, Guards
from sentinel.response.policy import Policy
from sentinel.store.nodes import Node, node_name
from sentinel.store.store import Store

log = logging.getLogger(__name__)

MAX_BLOCKS = 10_000
REVIEW = 10.0
"""Seconds between checks that no blocked address has become a gateway, say."""
LIFTING = 2.0
"""Seconds after a block's end in which the firewall may still have dropped packets."""
ALERT_ONLY = "alert only"


def title(incident: Incident) -> str:
    """The verdict and the class, or just one of them where the class is named for its verdict."""
    same = incident.label.lower() == incident.verdict
    return incident.verdict if same else f"{incident.verdict} {incident.label}"


def _attack(node: Node) -> Attack:
    """What a barred node is barred for. A login that landed just ahead of the block must not lift it."""
    return Attack(node.name, node.since if node.strike is None else node.strike)


class Responder(Listener):
    """Responds for one kind of node. Times are packet time.

    `enforce` is given the whole set of blocks at the first `advance` and after each change. Without it
    the responder only alerts, and no node gets further than Suspicious.
    """

    def __init__(
        self,
        settings: Settings,
        store: Store,
        notifications: Notifications,
        *,
        kind: str = ADDRESS,
        enforce: Callable[[Sequence[Block]], None] | None = None,
        unverified: bool = False,
        guards: Guards | None = None,
    ) -> None:
        self.blocks: dict[str, Block] = {}
        self.incidents: dict[str, Incident] = {}
        """The open ones."""
        self.failures = Failures("The policy")
        self._settings, self._store, self._notifications = settings, store, notifications
        self.kind, self._enforce, self._unverified = kind, enforce, unverified
        self._policy = Policy(settings)
        self._guards = guards or Guards(settings, store)
        self._told = store.latest()  # what earlier runs decided is not announced again
        self._loaded = False
        self._reviewed = self._warned = -math.inf
        self._new_blocks: deque[float] = deque(maxlen=settings.blocking.per_minute)
        self._freed: dict[str, float] = {}
        self._spent: dict[str, int] = {}

    def respond(self, incident: Incident) -> None:
        action = self.incidents.pop(incident.id, incident).action
        if incident.stage == "ended":
            self._spent.pop(incident.id, None)
        else:
            try:
                latest = self._act(incident)
            except SentinelError as error:  # the alert must go out all the same
                self.failures.add(str(error))
                latest = f"{ALERT_ONLY}: {error}"
            # At its end an incident tells of its block, though later evidence may have led to none.
            done = action.startswith("blocked") and not latest.startswith("blocked")
            self.incidents[incident.id] = replace(incident, action=action if done else latest)
            action = latest
        self._notifications.incident(replace(incident, action=action))
        with self.failures.caught():
            self._publish()

    def step(
        self, name: str, verdict: Verdict, now: float, reason: str, incident: str | None = None
    ) -> Status:
        """Take one period's verdict on a node that needs no alert, and give its status."""
        status = Status.TRUSTED if verdict is Verdict.TRUSTED else Status.SUSPICIOUS
        with self.failures.caught():
            node, _ = self._decide(name, verdict, now, reason, incident, self._objection(name, verdict))
            status = node.status
            self._publish()
        return status

    def advance(self, now: float) -> None:
        """End what has expired, and take up what `sentinel nodes` has changed."""
        with self.failures.caught():
            if self._store.due(self.kind, now):
                self._store.write(partial(self._expire, now))
        with self.failures.caught():
            if self._enforce and abs(now - self._reviewed) >= REVIEW:
                self._reviewed = now
                self._review(now)
        with self.failures.caught():
            self._publish()
            self._store.recover()

    def quiet_until(self, node: str) -> float:
        """The node's connections that began before this time met a block, and are no evidence."""
        return math.inf if node in self.blocks else self._freed.get(node, 0.0)

    def _act(self, incident: Incident) -> str:
        if incident.node is None:
            return f"{ALERT_ONLY}: there is no single source to block" if self._enforce else ALERT_ONLY
        name = node_name(incident.node)
        sender = incident.src_ip if incident.sources == 1 else None
        attack, began = None, incident.first_seen
        if incident.failures_since is not None:
            began = incident.failures_since
            attack = Attack(sender or name, began)
        objection = self._doubt(incident) or self._objection(name, incident.verdict, attack)
        if objection and not self._doubt(incident) and sender:
            # A neighbour shares its /64 with this host, and is blocked by its own address.
            name = node_name(sender)
            objection = self._objection(name, incident.verdict, attack)
        reason = ": ".join([title(incident), *incident.reasons[:1]])
        node, objection = self._decide(
            name, incident.verdict, incident.time, reason, incident.id, objection, began
        )
        if node.barred and self._enforce:
            self._spent[incident.id] = self._countable(incident)
            length = f"for {span(node.expires_at - node.since)}" if node.expires_at else "until released"
            return f"blocked {length}" + " (Waiting)" * (node.status is Status.WAITING)
        if not self._enforce:
            return ALERT_ONLY
        return f"{ALERT_ONLY}: {objection or 'a suspicious node waits after a second period in a row'}"

    def _doubt(self, incident: Incident) -> str | None:
        """Why no block may rest on this evidence."""
        if not incident.blockable:
            return incident.doubt or doubts.DOUBTS[doubts.NOVELTY]
        if self.kind != ADDRESS:
            return None
        if not (incident.verified or self._unverified):
            return incident.doubt or doubts.FORGEABLE
        spent = self._spent.get(incident.id)
        if spent and self._countable(incident) - spent < self._settings.incidents.malicious_after:
            return "there is too little new evidence since its last block"
        return None

    def _countable(self, incident: Incident) -> int:
        return incident.connections - (0 if self._unverified else incident.forgeable_connections)

    def _objection(self, name: str, verdict: Verdict, attack: Attack | None = None) -> str | None:
        if verdict is Verdict.TRUSTED:
            return None
        return self._guards.objection(name, attack) if self._enforce else ALERT_ONLY

    def _decide(
        self,
        name: str,
        verdict: Verdict,
        now: float,
        reason: str,
        incident: str | None,
        objection: str | None,
        began: float = math.inf,
    ) -> tuple[Node, str | None]:
        def change() -> tuple[Node, Node, str | None]:
            stored, why = self._store.get(name), reason[:300]
            # A verdict that comes as a wait ends is on the period in which the node could not send.
            old = stored if self.kind != ADDRESS else self._save(stored, self._policy.expire(stored, now))
            new = self._policy.step(old, verdict, now, why)
            refusal = objection or (self._cap(now) if new.barred and not old.barred else None)
            if refusal:
                new = self._policy.suspect(old, now, why)
            if new != old:
                new = replace(new, incident=incident)
            if new.barred and not refusal:
                new = replace(new, strike=min(began, _attack(old).since if old.barred else now))
            return old, self._save(old, new), refusal

        before, node, objection = self._store.write(change)
        if node.barred and not before.barred:
            self._new_blocks.append(now)
        return node, objection

    def _cap(self, now: float) -> str | None:
        recent = self._new_blocks
        if len(recent) == recent.maxlen and abs(now - recent[0]) < 60:  # the clock may be set back
            objection = f"the cap of {recent.maxlen} new blocks a minute is reached"
        elif self._store.count_blocks() >= MAX_BLOCKS:
            objection = f"the cap of {MAX_BLOCKS:,} blocks in force is reached"
        else:
            return None
        if abs(now - self._warned) >= 60:
            self._warned = now
            log.warning("Alerting only, for now: %s.", objection)
        return objection

    def _review(self, now: float) -> None:
        self._freed = {name: time for name, time in self._freed.items() if now - time < 3600}
        attacks = {
            node.name: _attack(node) for node in self._store.barred() if kind_of(node.name) == self.kind
        }
        for name, objection in self._guards.objections(attacks).items():
            self._store.write(partial(self._lift, name, now, objection))

    def _lift(self, name: str, now: float, reason: str) -> None:
        node = self._store.get(name)
        self._save(node, node.moved(Status.TRUSTED, now, reason))

    def _expire(self, now: float) -> None:
        for node in self._store.due(self.kind, now):
            self._save(node, self._policy.expire(node, now))

    def _save(self, old: Node, new: Node) -> Node:
        if new != old:
            self._store.put(new)
        if new.status is not old.status:
            self._store.record(new, "sentinel")
        return new

    def _publish(self) -> None:
        """Every decision reaches the actions by way of the audit trail, whichever process made it."""
        entries = self._store.audit(self._told)
        by_hand = [d.time for _, d, _ in entries if d.status is Status.BLOCKED and not d.incident]
        if self._enforce and by_hand:  # `sentinel nodes` may have run with other settings
            with self.failures.caught():
                self._review(by_hand[-1])
            entries = self._store.audit(self._told)
        decisions = [entry.decision for entry in entries if kind_of(entry.decision.node) == self.kind]
        moved = any(d.node in self.blocks or d.status in (Status.WAITING, Status.BLOCKED) for d in decisions)
        if self._enforce and (moved or not self._loaded):
            blocks = {block.node: block for block in self._store.blocks() if kind_of(block.node) == self.kind}
            self._freed |= {d.node: d.time + LIFTING for d in decisions if d.node in self.blocks}
            self.blocks, self._loaded = blocks, True
            self._enforce(list(blocks.values()))
        for decision in decisions:
            self._notifications.decision(decision)
        self._told = entries[-1].id if entries else self._told
