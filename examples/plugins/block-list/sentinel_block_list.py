"""Keeps a file of the blocked addresses, one a line, for a firewall or proxy that polls a list."""

from dataclasses import dataclass
from pathlib import Path

from sentinel import Enforcer, atomic_output, hookimpl

SENTINEL_API = 1


@dataclass
class BlockList(Enforcer):
    name = "block_list"
    path: Path | None = None

    @property
    def enabled(self):
        return self.path is not None

    def open(self):
        with atomic_output(self.path) as scratch:  # a path that cannot be written stops `watch` at once
            scratch.write_bytes(self.current())

    def reconcile(self, blocks):
        wanted = "".join(sorted(f"{block.node}\n" for block in blocks)).encode()
        if wanted != self.current():  # compared with the file, so that outside changes are repaired
            with atomic_output(self.path) as scratch:
                scratch.write_bytes(wanted)

    def close(self):
        # A list has no expiries, so nothing else would lift these. The next start restores them.
        self.reconcile(())

    def current(self):
        return self.path.read_bytes() if self.path.exists() else b""


@hookimpl
def sentinel_enforcers():
    return [BlockList]
