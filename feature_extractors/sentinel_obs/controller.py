"""Hands admit, hold and block decisions to the network's controller, as JSON lines."""

import json
import os
import select
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from sentinel import Block, Enforcer, SentinelError, Status
from sentinel_obs.extractors import NODE_KIND

NONBLOCK = getattr(os, "O_NONBLOCK", 0)  # Windows has neither the flag nor such pipes


@dataclass
class Controller(Enforcer):
    """Writes a line for each change. A new file or a new reader of the pipe is first told the whole state."""

    name = "controller"
    nodes = (NODE_KIND,)
    path: Path | None = None
    """The file to append to, or a named pipe."""
    _descriptor: int | None = field(init=False, default=None)
    _told: dict[str, Block] = field(init=False, default_factory=dict)
    _size: int = field(init=False, default=0)
    _torn: bool = field(init=False, default=False)

    def open(self) -> None:
        if self.path is None:
            raise SentinelError(
                "--block has nowhere to send its decisions on OBS nodes. Name a file or a named pipe: "
                "set controller.path in your settings, or SENTINEL_CONTROLLER__PATH=decisions.jsonl."
            )
        if not self.path.is_fifo():  # a pipe's reader may start later
            os.close(self._connect())

    def reconcile(self, blocks: Sequence[Block]) -> None:
        wanted = {block.node.removeprefix(f"{NODE_KIND}:"): block for block in blocks}
        if self._descriptor is not None and self._lost(self._descriptor):
            self.close()
        fresh = self._descriptor is None
        if self._descriptor is None:
            self._descriptor = self._connect()
        try:
            # A write that failed may have left half a line.
            self._write(self._descriptor, b"\n" if fresh and self._torn else b"")
            for message in self._changes(wanted, fresh):
                line = json.dumps({"time": _timestamp(datetime.now(UTC).timestamp()), **message})
                self._write(self._descriptor, line.encode() + b"\n")
        except OSError as error:
            self.close()
            raise SentinelError(f"Cannot write decisions to {self.path}: {error.strerror}.") from error
        self._told, self._size = wanted, os.fstat(self._descriptor).st_size

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None

    def _changes(self, wanted: dict[str, Block], fresh: bool) -> Iterator[dict[str, object]]:
        for node in sorted(self._told.keys() - wanted.keys()):
            yield {"action": "admit", "node": node}
        for node, block in wanted.items():
            if fresh or block != self._told.get(node):
                yield {
                    "action": "hold" if block.status is Status.WAITING else "block",
                    "node": node,
                    "until": block.expires_at and _timestamp(block.expires_at),
                    "reason": block.reason,
                }
        if fresh:  # a node may have been released while nobody was listening
            yield {"action": "sync", "barred": sorted(wanted)}

    def _connect(self) -> int:
        assert self.path
        try:
            return os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | NONBLOCK, 0o640)
        except OSError as error:
            cause = "nothing is reading the pipe" if self.path.is_fifo() else error.strerror
            raise SentinelError(f"Cannot write decisions to {self.path}: {cause}.") from error

    def _lost(self, descriptor: int) -> bool:
        """Whether the file was rotated or emptied, or the pipe's reader has gone."""
        assert self.path
        status = os.fstat(descriptor)
        if not (self.path.exists() and os.path.samestat(self.path.stat(), status)):
            return True
        if not self.path.is_fifo():
            return status.st_size < self._size
        poll = select.poll()
        poll.register(descriptor, select.POLLERR)
        return bool(poll.poll(0))

    def _write(self, descriptor: int, data: bytes) -> None:
        while data:
            written = os.write(descriptor, data)
            data = data[written:]
            self._torn = bool(data)


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
