"""The contracts of actions, as checks that raise AssertionError.

The action really runs, so give it settings that point at a scratch file or a test server.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from sentinel.core.findings import Block, Status, Verdict
from sentinel.core.nodes import ADDRESS, is_node_kind
from sentinel.host.contracts import Action, Enforcer, Notifier
from sentinel.testing.findings import block, decision, incident
from sentinel.testing.row_checks import require
from sentinel.testing.rows import host_with

HOSTILE = "<b>\"'; $(x) `x` %s {x} \x1b[2J\n=1+1 é\u202e"
"""Labels, reasons and context can hold text that an attacker chose."""


def check_notifier(kind: type[Notifier], **settings: Any) -> None:
    """Tell a notifier of every shape of incident and decision. It must raise on none."""
    nobody = dict.fromkeys(("src_ip", "dst_ip", "protocol"))
    incidents = [
        incident(verdict=Verdict.SUSPICIOUS),
        incident(stage="escalated"),
        incident(stage="ended"),
        incident(id="1", label="flood", node=None, src_ip=None, sources=5000, dst_port=443),
        incident(id="2", node="2001:db8:1::/64", src_ip="2001:db8:1::9", dst_ip=None, targets=200),
        incident(id="3", node="switch:7", targets=0, reasons=(), **nobody),
        incident(id="4", label=HOSTILE, reasons=(HOSTILE,), context={"name": HOSTILE, "size": 1.5}),
    ]
    decisions = [decision(status=status, reason=HOSTILE) for status in Status]
    decisions.append(decision(node="switch:7", expires_at=None, incident=None))
    with _running(kind, settings) as call:
        for item in incidents:
            call("on_incident", item)
        for change in decisions:
            call("on_decision", change)


def check_enforcer(
    kind: type[Enforcer], in_force: Callable[[], set[str]] | None = None, **settings: Any
) -> None:
    """Take an enforcer through blocks of documentation addresses, and leave it with none.

    `in_force` reads back the nodes that are blocked, which must be those last given.
    """
    blocks: list[Block] = []
    if ADDRESS in kind.nodes:
        blocks += [block(), block(node="2001:db8:1::/64", reason=HOSTILE)]
        blocks.append(block(node="2001:db8:2::9", status=Status.WAITING))
    for named in filter(is_node_kind, kind.nodes):
        blocks += [block(node=f"{named}:7", expires_at=None, reason=HOSTILE)]
        blocks.append(block(node=f"{named}:8", status=Status.WAITING))
    require(blocks, 'An enforcer\'s `nodes` must hold "address", or a kind that telemetry names.')
    # The second run starts with none: what a run before it left behind must go.
    runs: list[list[list[Block]]] = [[[], blocks, blocks, blocks[1:]], [[]]]
    for rounds in runs:
        with _running(kind, settings) as call:
            for given in rounds:
                call("reconcile", tuple(given))
                wanted = {item.node for item in given}
                found = in_force() if in_force else wanted
                require(found == wanted, f"Given {sorted(wanted)}, it has {sorted(found)} in force.")


@contextmanager
def _running(kind: type[Action], settings: dict[str, Any]) -> Iterator[Callable[[str, object], None]]:
    """As the host does it: opened on this thread, then called and closed on one of its own."""
    action = host_with(kind, **settings).create(Action, kind.name)
    require(action.enabled, "The action is not enabled: give the check the settings that it needs.")
    action.open()
    with ThreadPoolExecutor(1) as thread:

        def call(method: str, argument: object) -> None:
            if error := thread.submit(getattr(action, method), argument).exception():
                raise AssertionError(f"{method} raised {error!r} on {argument!r}") from error

        try:
            yield call
        finally:
            thread.submit(action.close).result()
