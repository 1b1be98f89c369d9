"""The view of each host: what it sent and received, with whom, and its incidents."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import pandas as pd

from sentinel.core.findings import Incident
from sentinel.detection.case import PROTOCOL_NAMES

BUSIEST, TOP = 200, 5


@dataclass
class HostView:
    address: str
    number: int
    sent: int = 0
    received: int = 0
    flagged: int = 0
    """Of the connections that it sent."""
    bytes: int = 0
    first: float = float("inf")
    last: float = 0
    accused: list[Incident] = field(default_factory=list)
    targeted: list[Incident] = field(default_factory=list)
    tops: dict[str, list[tuple[str, int]]] = field(default_factory=lambda: defaultdict(list))
    """By title: its commonest peers and services, with their connections."""


def host_views(
    tables: dict[str, pd.DataFrame], incidents: Sequence[Incident], trusted: Collection[str]
) -> dict[str, HostView]:
    """The hosts in the incidents, then the busiest."""
    if not tables:
        return {}
    sent, received = tables["sent"], tables["received"]
    both = pd.concat([sent.rename(columns={"sender": "host"}), received.rename(columns={"receiver": "host"})])
    named = [item.src_ip for item in incidents] + [item.dst_ip for item in incidents]
    busiest = both.groupby("host")["connections"].sum().nlargest(BUSIEST).index
    addresses = list(dict.fromkeys(filter(None, [*named, *busiest])))
    views = {address: HostView(address, number) for number, address in enumerate(addresses)}
    for incident in incidents:
        if incident.src_ip:
            views[incident.src_ip].accused.append(incident)
        if incident.dst_ip:
            views[incident.dst_ip].targeted.append(incident)
    both["sent"] = [True] * len(sent) + [False] * len(received)
    for row in both[both["host"].isin(addresses)].to_dict("records"):
        view, count = views[row["host"]], row["connections"]
        view.sent += count * row["sent"]
        view.received += count * (not row["sent"])
        view.flagged += count * (row["sent"] and row["label"] not in trusted)
        view.bytes += row["bytes"]
        view.first, view.last = min(view.first, row["first"]), max(view.last, row["last"])
    for title, name, own, other in (
        ("Connected to", "pairs", "sender", "receiver"),
        ("Services used", "used", "sender", None),
        ("Connections from", "pairs", "receiver", "sender"),
        ("Services asked of it", "offered", "receiver", None),
    ):
        lines = tables[name][tables[name][own].isin(addresses)]
        lines = lines.sort_values("connections", ascending=False, kind="stable").groupby(own).head(TOP)
        for row in lines.to_dict("records"):
            text = row[other] if other else _service(row["protocol"], row["port"])
            views[row[own]].tops[title].append((text, row["connections"]))
    return views


def _service(protocol: int, port: int) -> str:
    return (
        " ".join(filter(None, [PROTOCOL_NAMES.get(protocol), str(port) if port >= 0 else None])) or "unknown"
    )
