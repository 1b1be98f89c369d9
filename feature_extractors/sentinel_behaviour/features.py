"""Runs the kernels over each batch, and keeps their state between batches."""

import numpy as np
import pandas as pd

from sentinel import Payload
from sentinel.kernels import SEED, grown, to_frame, to_records
from sentinel_behaviour import columns as c
from sentinel_behaviour.dialogues import DIALOGUE
from sentinel_behaviour.logins import follow_logins
from sentinel_behaviour.probes import follow_probes, new_windows
from sentinel_behaviour.rows import READ
from sentinel_behaviour.sessions import SESSION, follow_sessions, new_sessions
from sentinel_behaviour.tally import new_tally

FEATURES = np.dtype([(column.name, "f4" if column.unit == "share" else "i4") for column in c.COLUMNS])
PROBE = pd.CategoricalDtype(list(c.PROBE_KINDS))


class Features:
    def __init__(self) -> None:
        self._windows, self._sessions, self._logins = new_windows(), new_sessions(), new_tally(c.LONG_SECONDS)
        self._by_slot = [np.zeros(1, kind) for kind in (FEATURES, SESSION, DIALOGUE)]

    def extract(self, rows: pd.DataFrame, payload: Payload) -> pd.DataFrame:
        records, out = to_records(rows, READ), np.zeros(len(rows), FEATURES)
        slots = max(records["slot"].max(initial=0), payload.chunks["slot"].max(initial=0)) + 1
        probes, sessions, dialogues = self._by_slot = [grown(array, slots) for array in self._by_slot]
        follow_probes(self._windows, SEED, records, probes, out)
        follow_sessions(self._sessions, records, sessions, out)
        follow_logins(self._logins, records, payload.chunks, payload.data, dialogues, out)
        return to_frame(out).assign(
            probe=pd.Categorical.from_codes(out["probe"], dtype=PROBE, validate=False)
        )
