"""The 41 features of KDD Cup 1999, from live or captured traffic."""

from __future__ import annotations

from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING

from sentinel import Extractor, hookimpl
from sentinel_kdd.columns import COLUMNS
from sentinel_kdd.rules import REQUESTS

if TYPE_CHECKING:
    import pandas as pd

    from sentinel import Payload
    from sentinel_kdd.features import Features


class Kdd(Extractor):
    name = "kdd"
    summary = "protocol_type", "service", "flag", "duration", "src_bytes", "dst_bytes"
    lookback = 2.0
    columns = COLUMNS
    payload = REQUESTS
    works_without_payload = True
    layout = MappingProxyType({"duration": "int64"})

    @cached_property
    def _features(self) -> Features:
        from sentinel_kdd.features import Features

        return Features()

    def extract(self, rows: pd.DataFrame, payload: Payload) -> pd.DataFrame:
        return self._features.extract(rows, payload)


@hookimpl
def sentinel_extractors() -> list[type[Extractor]]:
    return [Kdd]
