"""Runs the extractors on batches of connections, and holds them to their contract."""

import logging
import time
import warnings
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from sentinel.connections.payload import Payload, payload_limits
from sentinel.connections.rows import IDENTITY, TRACKED
from sentinel.core.errors import PluginError
from sentinel.core.rows import State
from sentinel.host.contracts import Column, Detector, Extractor
from sentinel.host.host import Host

log = logging.getLogger(__name__)

# Rows keep each column as an array of its own on purpose: joining them, as pandas advises, is a copy.
warnings.filterwarnings("ignore", "DataFrame is highly fragmented", module="sentinel")

SCORES = ("predicted", "confidence", "novel")


def connection_extractors(host: Host) -> list[type[Extractor]]:
    """Those that read connections. A published layout comes first, as its tools expect."""
    kinds = [kind for kind in host.classes(Extractor).values() if kind.source == "connections"]
    kinds.sort(key=lambda kind: kind.layout is None)
    owners = dict.fromkeys((*TRACKED, *IDENTITY, *SCORES), "sentinel")
    for kind in kinds:
        for column in kind.columns:
            if column.name in owners:
                raise PluginError(
                    f'The extractor "{kind.name}" declares the column "{column.name}", which '
                    f'{owners[column.name]} has already. Add "{kind.name}" to the setting plugins.disabled.'
                )
            owners[column.name] = f'"{kind.name}"'
    return kinds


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

    def rows(self, raw: pd.DataFrame, payload: Payload) -> pd.DataFrame:
        columns: dict[Any, Any] = {name: column.array for name, column in raw.items()}
        for extractor in self._extractors:
            if extractor.payload and not (payload.available or extractor.works_without_payload):
                self._give_up(extractor, f'The extractor "{extractor.name}" reads payload, which logs lack.')
            columns.update(self._run(extractor, raw, payload.within(self._limits[extractor.name])))
        return pd.DataFrame(columns, copy=False)

    def save(self) -> State:
        working = (item for item in self._extractors if item.name not in self._failed)
        return {
            item.name: {"version": item.version, "time": time.time(), "state": state}
            for item in working
            if (state := item.save())
        }

    def restore(self, state: State) -> None:
        for item in self._extractors:
            saved = state.get(item.name)
            if (
                saved
                and saved["version"] == item.version
                and 0 <= time.time() - saved["time"] <= item.lookback
            ):
                item.restore(saved["state"])

    def _give_up(self, extractor: Extractor, cause: str) -> None:
        if extractor.name not in self._failed:
            log.warning("%s Its columns are blank from here on.", cause)
            self._failed.add(extractor.name)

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
                self._give_up(extractor, message)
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
