"""Judging nodes from telemetry: tables with a row for each node and period."""

from sentinel.features.tables import is_telemetry
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host


def layouts(host: Host) -> list[type[Extractor]]:
    """The extractors of telemetry."""
    return list(filter(is_telemetry, host.classes(Extractor).values()))


def node_kind(layout: type[Extractor], host: Host) -> str:
    """The kind of node that this telemetry names."""
    return next((other.node_kind for other in (layout, *layouts(host)) if other.node_kind), "node")
