"""The Trusted, Suspicious, Waiting, Blocked machine of Hossain and Haque, for addresses and telemetry nodes.

It reads no clock and touches nothing: a node and a time go in, and a node comes out.
"""

import math
from dataclasses import dataclass, replace

from sentinel.core.findings import Status, Verdict
from sentinel.core.nodes import is_address
from sentinel.host.settings import Settings
from sentinel.store.nodes import Node


@dataclass(frozen=True)
class Policy:
    """A node that telemetry names gets a verdict in every period in which it may send, and keeps its status
    until the next one or a release. An address gets a verdict only when there is evidence against it, so its
    periods are told by the time, a period without a verdict is a clean one, and its status expires.
    """

    settings: Settings

    def step(self, node: Node, verdict: Verdict, now: float, reason: str) -> Node:
        """The node after a verdict that may be acted on."""
        rules = self.settings.policy
        if node.status is Status.BLOCKED:
            return node
        if verdict is Verdict.MALICIOUS:
            return self._block(node, now, reason)
        if node.status is Status.WAITING:
            return node
        if verdict is Verdict.TRUSTED:
            return node if node.status is Status.TRUSTED else node.moved(Status.TRUSTED, now, reason)
        periods = math.inf
        if node.strike is not None:
            periods = (now - node.strike) // rules.period if is_address(node.name) else 1
        if periods == 1:
            return node.moved(Status.WAITING, now, reason, now + rules.wait)
        return replace(self.suspect(node, now, reason), strike=node.strike if periods < 1 else now)

    def suspect(self, node: Node, now: float, reason: str) -> Node:
        """The node after a verdict that may not be acted on. It brings no block nearer."""
        if node.barred:
            return node
        since = node.since if node.status is Status.SUSPICIOUS else now
        quiet = max(self.settings.incidents.idle, 2 * self.settings.policy.period)
        expiry = now + quiet if is_address(node.name) else None
        return replace(node.moved(Status.SUSPICIOUS, since, reason, expiry), strike=node.strike)

    def expire(self, node: Node, now: float) -> Node:
        """The node as time alone has changed it."""
        end = node.expires_at
        if end is None or end > now:
            return node
        if node.status is Status.WAITING:
            free = self.suspect(node.moved(Status.TRUSTED, end, ""), end, "its wait is over")
            # As in the paper, one more suspicious period is again the second in a row.
            return self.expire(replace(free, strike=end - self.settings.policy.period), now)
        return node.moved(Status.TRUSTED, end, "its block expired" if node.barred else "no more evidence")

    def _block(self, node: Node, now: float, reason: str) -> Node:
        rules = self.settings.policy
        earlier = node.offences if now - node.served <= rules.memory else 0
        length = min(rules.block * rules.growth ** min(earlier, 64), max(rules.longest, rules.block))
        expiry = now + length if is_address(node.name) else None
        blocked = node.moved(Status.BLOCKED, now, reason, expiry)
        return replace(blocked, offences=earlier + 1, served=expiry or now)
