"""What each sender does, and what each target receives, over seconds and minutes.

No feature names an address or a port, so a model of them carries from one network to another.
None can be raised by forged packets on a verified connection: such a connection is never a probe,
and its other features count verified connections alone.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from sentinel import Detector, Extractor, PayloadRequest, hookimpl
from sentinel_behaviour import columns as declared
from sentinel_behaviour.break_in import BreakIn

if TYPE_CHECKING:
    import pandas as pd

    from sentinel import Payload
    from sentinel_behaviour.features import Features


class Behaviour(Extractor):
    name = "behaviour"
    lookback = declared.LONG_SECONDS
    columns = declared.COLUMNS
    works_without_payload = True
    payload = (
        PayloadRequest(16384, openings=tuple(declared.LOGIN_OPENINGS)),
        PayloadRequest(4096, openings=tuple(declared.HTTP_OPENINGS)),
        PayloadRequest(1, openings=(declared.TLS_OPENING,)),
    )

    @cached_property
    def _features(self) -> Features:
        from sentinel_behaviour.features import Features

        return Features()

    def extract(self, rows: pd.DataFrame, payload: Payload) -> pd.DataFrame:
        return self._features.extract(rows, payload)

    def save(self) -> dict[str, Any]:
        return self._features.save()

    def restore(self, state: dict[str, Any]) -> None:
        self._features.restore(state)


@hookimpl
def sentinel_extractors() -> list[type[Extractor]]:
    return [Behaviour]


@hookimpl
def sentinel_detectors() -> list[type[Detector]]:
    return [BreakIn]
