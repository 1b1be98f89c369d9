"""Judging nodes from telemetry: tables with a row for each node and period."""

from sentinel.contracts import Extractor


def is_telemetry(extractor: type[Extractor] | None) -> bool:
    """Whether this extractor reads a table, and says which node and period each row is about."""
    if extractor is None or extractor.source != "table":
        return False
    return {"node", "period"} <= {column.name for column in extractor.columns if column.role == "context"}
