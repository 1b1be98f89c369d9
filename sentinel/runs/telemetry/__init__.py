"""Judging nodes from telemetry: tables with a row for each node and period."""

from sentinel.host.contracts import Extractor
from sentinel.host.host import Host


def is_telemetry(extractor: type[Extractor] | None) -> bool:
    """Whether this extractor reads a table, and says which node and period each row is about."""
    if extractor is None or extractor.source != "table":
        return False
    return {"node", "period"} <= {column.name for column in extractor.columns if column.role == "context"}


def layouts(host: Host) -> list[type[Extractor]]:
    """The extractors of telemetry."""
    return list(filter(is_telemetry, host.classes(Extractor).values()))


def node_kind(layout: type[Extractor], host: Host) -> str:
    """The kind of node that this telemetry names."""
    return next((other.node_kind for other in (layout, *layouts(host)) if other.node_kind), "node")
