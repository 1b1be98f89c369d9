"""An operator's changes to the node store. A running `watch` finds them in the audit trail."""

from dataclasses import dataclass, replace

from sentinel.core.errors import SentinelError
from sentinel.core.findings import Status
from sentinel.response.guards import Guards
from sentinel.store.nodes import Node, overlap
from sentinel.store.store import Store


@dataclass(frozen=True)
class Operator:
    """Nodes and ranges are given as `node_name` spells them."""

    store: Store
    user: str
    now: float

    def block(self, name: str, seconds: float | None, reason: str, guards: Guards) -> Node:
        if objection := guards.objection(name):
            raise SentinelError(f"Not blocked: {objection}.")
        with self.store.transaction():
            expiry = seconds and self.now + seconds
            return self._save(self.store.get(name).moved(Status.BLOCKED, self.now, reason, expiry))

    def release(self, name: str, reason: str) -> list[Node]:
        """Trust every node that is, holds or lies in `name`, and forgive its earlier blocks."""
        with self.store.transaction():
            return self._release(name, reason)

    def allow(self, name: str, reason: str) -> list[Node]:
        """Put `name` on the allow list, and give the nodes that this releases."""
        with self.store.transaction():
            self.store.allow(name, self.now, reason)
            released = self._release(name, f"allowed: {reason}")
            if name not in [node.name for node in released]:
                self.store.record(Node(name, since=self.now, reason=f"allowed: {reason}"), self.user)
            return released

    def disallow(self, name: str) -> None:
        with self.store.transaction():
            if name not in [entry[0] for entry in self.store.allowed()]:
                raise SentinelError(
                    f"{name} is not an entry of the store's allow list. See `sentinel nodes list`."
                )
            self.store.disallow(name)
            node = self.store.get(name)
            self.store.record(node.moved(node.status, self.now, "taken off the allow list"), self.user)

    def _release(self, name: str, reason: str) -> list[Node]:
        known = [node for node in self.store.nodes() if node.status is not Status.TRUSTED or node.offences]
        return [
            self._save(replace(node.moved(Status.TRUSTED, self.now, reason), offences=0))
            for node in known
            if overlap(node.name, name)
        ]

    def _save(self, node: Node) -> Node:
        self.store.put(node)
        self.store.record(node, self.user)
        return node
