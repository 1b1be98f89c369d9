"""Runs the extractors on batches of connections, and holds them to their contract."""

import logging
import warnings
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from sentinel.connections.payload import Payload, payload_limits
from sentinel.connections.rows import IDENTITY, ROW_COLUMNS, row_columns
from sentinel.connections.tracker import Tracked
from sentinel.core.errors import PluginError
from sentinel.host.contracts import Column, Detector, Extractor
from sentinel.host.host import Host

log = logging.getLogger(__name__)

# Rows keep each column as an array of its own on purpose: joining them, as pandas advises, is a copy.
warnings.filterwarnings("ignore", "DataFrame is highly fragmented", module="sentinel")

SCORES = ("predicted", "confidence", "novel")


def connection_extractors(host: Host) -> list[type[Extractor]]:
    """Those that read connections, with KDD's columns first as its tools expect."""
    kinds = [kind for kind in host.classes(Extractor).values() if kind.source == "connections"]
    owners = {name: "sentinel" for names in (*ROW_COLUMNS, *IDENTITY, *SCORES) for name in names.split(", ")}
    for kind in sorted(kinds, key=lambda kind: kind.name != "kdd"):
        for column in kind.columns:
            if column.name in owners:
                raise PluginError(
                    f'The extractor "{kind.name}" declares the column "{column.name}", which '
                    f'{owners[column.name]} has already. Add "{kind.name}" to the setting plugins.disabled.'
                )
            owners[column.name] = f'"{kind.name}"'
    return sorted(kinds, key=lambda kind: kind.name != "kdd")


def declared_columns(host: Host) -> list[Column]:
    return [column for kind in connection_extractors(host) for column in kind.columns]


def needed_extractors(host: Host, features: Collection[str]) -> list[type[Extractor]]:
    """Those whose columns a model with these features, a detector or an alert would use."""
    return [
        kind
        for kind in connection_extractors(host)
        if any(
            c.name in features or c.role == "context" or detectors_need(host, c.name) for c in kind.columns
        )
    ]


def detectors_need(host: Host, column: str) -> bool:
    return any(kind.needs is None or column in kind.needs for kind in host.classes(Detector).values())


class Extraction:
    """One stream's extractors. One that fails is dropped, unless a column of its is `essential`."""

    def __init__(
        self, host: Host, kinds: Iterable[type[Extractor]], essential: Collection[str] | None
    ) -> None:
        self._extractors: list[Extractor] = [host.create(Extractor, kind.name) for kind in kinds]
        self._limits = {item.name: payload_limits(item.payload) for item in self._extractors}
        self._essential = essential
        self._failed: set[str] = set()

    def rows(self, tracked: Tracked) -> pd.DataFrame:
        columns = row_columns(tracked.snapshots)
        raw = pd.DataFrame(columns, copy=False)
        for extractor in self._extractors:
            payload = tracked.payload.within(self._limits[extractor.name])
            columns.update(self._run(extractor, raw, payload))
        return pd.DataFrame(columns, copy=False)

    def _run(self, extractor: Extractor, raw: pd.DataFrame, payload: Payload) -> dict[str, Any]:
        names = [column.name for column in extractor.columns]
        if extractor.name not in self._failed:
            try:
                return _checked(extractor.extract(raw.copy(deep=False), payload), names, len(raw))
            except Exception as error:
                cause = error if isinstance(error, PluginError) else repr(error)
                message = f'The extractor "{extractor.name}" failed: {cause}.'
                if self._essential is None or any(name in self._essential for name in names):
                    raise PluginError(f"{message} To do without it, add it to plugins.disabled.") from error
                log.warning("%s Its columns are blank from here on.", message)
                self._failed.add(extractor.name)
        return {name: np.full(len(raw), np.nan) for name in names}


def _checked(result: object, names: list[str], length: int) -> dict[str, Any]:
    if not isinstance(result, pd.DataFrame):
        raise PluginError(f"it returned {type(result).__name__}, not a DataFrame")
    if len(result) != length:
        raise PluginError(f"it returned {len(result)} rows for {length}")
    if not length:
        result = result.reindex(columns=names)
    if missing := [name for name in names if name not in result]:
        raise PluginError(f"it left out the declared columns {', '.join(missing)}")
    return {name: result[name].array for name in names}
