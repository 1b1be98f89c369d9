"""Keeps each enforcing action in step with the blocks in force, on a thread of its own."""

import threading
from collections.abc import Iterable, Sequence
from typing import Self

from sentinel.core.errors import SentinelError
from sentinel.core.failures import Failures
from sentinel.core.files import real
from sentinel.core.findings import Block
from sentinel.host.contracts import Enforcer
from sentinel.response.actions import open_all
from sentinel.store.store import Store

EVERY = 2.0
"""Seconds between two rounds when nothing changes. A round repairs outside changes, and retries."""
PATIENCE = 5.0


class _Keeper(threading.Thread):
    def __init__(self, enforcer: Enforcer) -> None:
        super().__init__(name=enforcer.name, daemon=True)
        self.enforcer = enforcer
        self.failures = Failures(f'The action "{enforcer.name}"')
        self.blocks: Sequence[Block] | None = None
        self.wake = threading.Event()
        self.closing = False
        self.failing = False

    def run(self) -> None:
        last = False
        while not last:
            self.wake.wait(EVERY)
            self.wake.clear()
            last = self.closing
            # Until the store has been read, an empty set would lift the blocks of the run before.
            if self.blocks is not None:
                before = self.failures.count
                with self.failures.caught():
                    self.enforcer.reconcile(self.blocks)
                self.failing = self.failures.count > before
        with self.failures.caught():
            self.enforcer.close()


class Enforcement:
    """Runs the enabled enforcers of one kind of node for the length of a `with` block.

    Blocks stay in place afterwards, each until its expiry.
    """

    def __init__(self, enforcers: Iterable[Enforcer], kind: str, store: Store | None = None) -> None:
        self._keepers = [_Keeper(item) for item in enforcers if item.enabled and kind in item.nodes]
        if not self._keepers:
            raise SentinelError(
                f"No enabled action can block {kind} nodes. See `sentinel plugins`, or leave out --block."
            )
        for keeper in self._keepers:
            if store and store.path:
                keeper.enforcer.use_store(real(store.path), store.ever_barred())

    @property
    def failures(self) -> dict[str, int]:
        return {keeper.name: keeper.failures.count for keeper in self._keepers}

    @property
    def failing(self) -> list[str]:
        """The enforcers whose latest round failed."""
        return [keeper.name for keeper in self._keepers if keeper.failing]

    def update(self, blocks: Sequence[Block]) -> None:
        for keeper in self._keepers:
            keeper.blocks = tuple(blocks)
            keeper.wake.set()

    def __enter__(self) -> Self:
        open_all(keeper.enforcer for keeper in self._keepers)
        for keeper in self._keepers:
            keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        for keeper in self._keepers:
            keeper.closing = True
            keeper.wake.set()
        for keeper in self._keepers:
            keeper.join(PATIENCE)
