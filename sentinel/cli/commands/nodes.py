"""`sentinel nodes`"""

from __future__ import annotations

import getpass
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sentinel.cli.durations import duration
from sentinel.cli.options import AsJson
from sentinel.cli.terminal import print_json, say
from sentinel.core.errors import SentinelError
from sentinel.core.findings import Status
from sentinel.core.nodes import ADDRESS, is_address, kind_of
from sentinel.core.text import printable, span
from sentinel.store.nodes import node_name, overlap

if TYPE_CHECKING:
    from sentinel.host.host import Host
    from sentinel.host.settings import Settings
    from sentinel.response.control import Operator
    from sentinel.store.store import Store

app = typer.Typer()
nodes = typer.Typer(help="Show and change node status, also while `watch` runs.", no_args_is_help=True)
app.add_typer(nodes, name="nodes")

Name = Annotated[
    str, typer.Argument(metavar="NODE", help="An address, a range, or KIND:NAME from telemetry.")
]
Reason = Annotated[str, typer.Option(help="Why, for the audit trail.")]
TIMES = "time", "since", "expires_at"


@nodes.command("list")
def list_nodes(
    everything: Annotated[bool, typer.Option("--all", help="Include nodes that are trusted again.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the nodes that are suspicious, waiting, blocked or allowed."""
    from sentinel.response.policy import Policy

    with _session() as (operator, settings):
        policy = Policy(settings)
        # A telemetry node's time is its telemetry's, which only the process that reads it knows.
        known = [
            policy.expire(node, operator.now) if is_address(node.name) else node
            for node in operator.store.nodes()
        ]
        allowed = [(str(network), None, "blocking.allow") for network in settings.blocking.allow]
        rows: list[tuple[object, ...]] = [
            (node.name, node.status, node.since, node.expires_at, node.offences, node.incident, node.reason)
            for node in sorted(known, key=lambda node: not node.barred)
            if everything or node.status is not Status.TRUSTED
        ]
        for name, since, reason in [*operator.store.allowed(), *allowed]:
            rows.append((node_name(name), "Allowed", since, None, None, None, reason))
        fields = "node", "status", "since", "expires_at", "offences", "incident", "reason"
        _show(fields, rows, as_json, f"No node is suspicious, blocked or allowed in {operator.store.path}.")


@nodes.command()
def history(
    node: Annotated[str | None, typer.Argument(help="Only this node or range.")] = None,
    last: Annotated[int, typer.Option(min=1, help="How many entries.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Show the audit trail: each change of status, who made it and why."""
    name = node and node_name(node)
    with _session(name) as (operator, _):
        newest = reversed(operator.store.audit())
        wanted = (entry for entry in newest if not name or overlap(entry.decision.node, name))
        rows: list[tuple[object, ...]] = [
            (
                change.time,
                change.node,
                change.status,
                change.expires_at,
                actor,
                change.incident,
                change.reason,
            )
            for _, change, actor in islice(wanted, last)
        ]
        fields = "time", "node", "status", "expires_at", "by", "incident", "reason"
        _show(fields, rows[::-1], as_json, f"Nothing is recorded in {operator.store.path}.")


@nodes.command()
def block(
    node: Annotated[str, typer.Argument(help="An address, an IPv6 /64, or KIND:NAME from telemetry.")],
    length: Annotated[
        float | None,
        typer.Option(
            "--for",
            parser=duration,
            metavar="TIME",
            help="Such as 30m or 7d. Default: policy.block. A telemetry node stays blocked until released.",
        ),
    ] = None,
    reason: Reason = "blocked by the operator",
) -> None:
    """Block a node. Those that are never blocked are refused."""
    from sentinel.response.guards import Guards

    name = node_name(node)
    if length and not is_address(name):
        raise typer.BadParameter("a telemetry node stays blocked until released.", param_hint="--for")
    with _session(name) as (operator, settings):
        seconds = (length or settings.policy.block) if is_address(name) else None
        operator.block(name, seconds, printable(reason), Guards(settings, operator.store))
    print(printable(f"Blocked {name} {f'for {span(seconds)}' if seconds else 'until released'}."))
    say(_saved(operator))


@nodes.command()
def release(node: Name, reason: Reason = "released by the operator") -> None:
    """Trust a node again, and forget its earlier blocks. New evidence can block it anew."""
    name = node_name(node)
    with _session(name) as (operator, _):
        released = operator.release(name, printable(reason))
    for item in released:
        print(printable(f"Released {item.name}."))
    say(_saved(operator) if released else f"Nothing is held against {name} in {operator.store.path}.")


@nodes.command()
def allow(
    node: Name,
    reason: Reason = "by the operator",
    remove: Annotated[bool, typer.Option("--remove", help="Take it off the allow list.")] = False,
) -> None:
    """Never block a node or range, and lift any block on it. It still raises alerts."""
    name = node_name(node)
    with _session(name) as (operator, _):
        if remove:
            operator.disallow(name)
            print(printable(f"Took {name} off the allow list."))
            return
        released = operator.allow(name, printable(reason))
    print(printable(f"Allowed {name}."))
    for item in released:
        print(printable(f"Released {item.name}."))
    say(_saved(operator))


def _saved(operator: Operator) -> str:
    return (
        f"Saved in {operator.store.path}. A `sentinel watch --block` with that store follows at once, "
        "or when it starts."
    )


@contextmanager
def _session(node: str | None = None) -> Iterator[tuple[Operator, Settings]]:
    from sentinel.host.host import Host
    from sentinel.response.control import Operator
    from sentinel.store.store import Store, store_path

    host = Host()
    try:
        user = os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a user without a name, as in a container
        user = f"uid {os.getuid()}"
    with Store(store_path(host.settings.policy.store), brief=True) as store:
        if node and not is_address(node):
            _require_known_kind(node, host, store)
        yield Operator(store, printable(user), time.time()), host.settings


def _require_known_kind(node: str, host: Host, store: Store) -> None:
    """A mistyped name must not pass for a node. Those in the store count even if their plugin has gone."""
    from sentinel.runs.telemetry import layouts, node_kind

    kinds = {node_kind(layout, host) for layout in layouts(host)}
    if kind_of(node) not in kinds and kind_of(node) not in (kinds := kinds | store.kinds()):
        forms = "".join(f", or {kind}:NAME" for kind in sorted(kinds - {ADDRESS}))
        raise SentinelError(f'"{node}" is not a node. Write an address or a range{forms}.')


def _show(fields: tuple[str, ...], rows: list[tuple[object, ...]], as_json: bool, if_empty: str) -> None:
    def shown(field: str, value: Any) -> object:
        if field in TIMES and value is not None:
            moment = datetime.fromtimestamp(value).astimezone()
            return moment.isoformat(timespec="milliseconds") if as_json else f"{moment:%Y-%m-%d %H:%M:%S}"
        return "" if value is None and not as_json else value

    cells = [list(map(shown, fields, row)) for row in rows]
    if as_json:
        print_json([dict(zip(fields, row, strict=True)) for row in cells])
    elif rows:
        _print_columns([[field.removesuffix("_at").capitalize() for field in fields], *cells])
    else:
        say(if_empty)


def _print_columns(rows: list[list[Any]]) -> None:
    """One line for each row. Rich would take most of a minute to lay out a full store."""
    lines = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
