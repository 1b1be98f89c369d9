"""Runs the kernels over each batch, and keeps their state between batches."""

from typing import Any

import numpy as np
import pandas as pd

from sentinel import Payload
from sentinel.kernels import Array, grown, to_frame
from sentinel_behaviour import columns as c
from sentinel_behaviour import logged
from sentinel_behaviour.dialogues import follow_dialogues
from sentinel_behaviour.logins import new_logins
from sentinel_behaviour.probes import follow_probes, new_windows
from sentinel_behaviour.sessions import SESSION, new_sessions
from sentinel_behaviour.state import DIALOGUE

PROBES, OTHERS = (
    np.dtype(
        [
            (column.name, "f8" if column.role == "context" else "f4" if column.unit == "share" else "i4")
            for column in columns
        ]
    )
    for columns in (c.PROBES, (*c.SESSIONS, *c.LOGINS, *c.BREAK_INS))
)
PROBE = pd.CategoricalDtype(list(c.PROBE_KINDS))


class Features:
    def __init__(self) -> None:
        self._windows, self._sessions, self._logins = new_windows(), new_sessions(), new_logins()
        self._probes, self._before, self._dialogues = (
            np.zeros(1, kind) for kind in (PROBES, SESSION, DIALOGUE)
        )

    def extract(self, rows: pd.DataFrame, payload: Payload) -> pd.DataFrame:
        records, told = payload.records(rows), np.zeros(len(rows), np.int8)
        if not payload.available:
            logged.assume(rows, records)
            told = logged.logins(rows)
        probes, others = np.zeros(len(rows), PROBES), np.zeros(len(rows), OTHERS)
        for column in c.BREAK_INS:
            others[column.name] = np.nan
        slots = records["slot"].max(initial=0) + 1
        self._probes, self._before = grown(self._probes, slots), grown(self._before, slots)
        self._dialogues = grown(self._dialogues, payload.chunks["slot"].max(initial=0) + 1)
        follow_probes(self._windows, records, self._probes, probes)
        by_slot = self._dialogues, self._before
        follow_dialogues(
            self._logins, self._sessions, (records, told), (payload.chunks, payload.data), by_slot, others
        )
        kinds = pd.Categorical.from_codes(probes["probe"], dtype=PROBE, validate=False)
        features = pd.concat([to_frame(probes).assign(probe=kinds), to_frame(others)], axis=1)
        if payload.available:
            return features
        unclear = features["login_unclear"].astype(float).where(told > 0)
        return features.assign(**dict.fromkeys(logged.UNKNOWABLE, np.nan), login_unclear=unclear)

    def save(self) -> dict[str, Any]:
        """The counts of the last ten minutes. What is kept for each connection ends with it."""
        return {"seed": self._windows.seed, "arrays": [_used(array) for array in self._arrays()]}

    def restore(self, state: dict[str, Any]) -> None:
        pairs = list(zip(self._arrays(), state["arrays"], strict=False))
        fits = all(saved.dtype == own.dtype and len(saved) <= len(own) for own, saved in pairs)
        if fits and len(self._arrays()) == len(state["arrays"]):
            self._windows = self._windows._replace(seed=state["seed"])
            for own, saved in pairs:
                own[: len(saved)] = saved

    def _arrays(self) -> list[Array]:
        tallies = *self._windows[1:], self._sessions.ended, self._logins.tally
        parts = (array for tally in tallies for array in (tally.position, tally.ring, *tally.table))
        return [self._logins.began, *parts]


def _used(array: Array) -> Array:
    """Without the zeros at its end, which are most of it on a quiet network."""
    size = len(array.tobytes().rstrip(b"\0"))
    return array[: -(-size // array.itemsize)]
