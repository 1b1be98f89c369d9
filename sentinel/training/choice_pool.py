"""The rows that `label` chooses from: distinct, and few enough to choose among in seconds."""

import numpy as np
import pandas as pd

from sentinel.core.findings import Verdict
from sentinel.kernels import Array
from sentinel.model.model import Model
from sentinel.model.preparation import Preparation
from sentinel.training.dataset import Dataset

UNLABELLED_ROWS = 100_000
LABELLED_ROWS = 5000
_ALARM_ROWS = 3
"""Flagged rows that are worth a question of their own."""
_OWN_ALARM = 5
"""A sender with fewer flagged connections is put with the others at its target, as in a forged flood."""
_FOLLOW_UPS = 3
"""Answers to collect about an alarm that the user calls false."""


def sample(data: Dataset, preparation: Preparation, seed: int) -> tuple[Array, Array]:
    """The positions of the pool's rows, and how many rows of the input each stands for."""
    kind = pd.factorize(preparation.fingerprints(data.rows))[0]
    labelled = pd.notna(data.labels)
    # Of identical rows, one that has an answer speaks for all.
    order = np.lexsort((~data.asked, ~labelled))
    rows = order[np.unique(kind[order], return_index=True)[1]]
    # Every round of questions sees another sample.
    rows = np.random.default_rng([seed, int(data.asked.sum())]).permutation(rows)
    asked, rest = rows[data.asked[rows]], rows[~data.asked[rows]]
    known, unknown = rest[labelled[rest]], rest[~labelled[rest]]
    turn = pd.Series(known).groupby(data.labels[known]).cumcount().to_numpy()
    known = known[np.argsort(turn, kind="stable")[:LABELLED_ROWS]]
    kept = np.sort(np.concatenate([asked, known, unknown[:UNLABELLED_ROWS]]))
    scale = np.where((labelled | data.asked)[kept], 1, max(1, len(unknown) / UNLABELLED_ROWS))
    return kept, np.bincount(kind, data.copies)[kind[kept]] * scale


class Alarms:
    """The rows that a model flags, grouped roughly as its incidents would be."""

    def __init__(self, model: Model, rows: pd.DataFrame, copies: Array, connections: bool) -> None:
        said = model.predict(rows).reset_index(drop=True).assign(copies=copies)
        trusted = said["predicted"].map(model.verdicts).eq(Verdict.TRUSTED).to_numpy()
        self.predicted: Array = np.where(trusted & said["novel"], "novel", said["predicted"].to_numpy(object))
        said["alarm"], said["node"] = self.predicted, ""
        if connections:
            sender, receiver = (
                rows[name if name in rows else other].to_numpy(object)
                for name, other in (("sender_ip", "src_ip"), ("receiver_ip", "dst_ip"))
            )
            ids = rows["community_id"].reset_index(drop=True)
            often = ids.groupby([self.predicted, sender]).transform("nunique") >= _OWN_ALARM
            said["node"] = np.where(often, sender, receiver)
        flagged = said[~trusted | said["novel"]]
        flagged = flagged[flagged.groupby(["alarm", "node"])["copies"].transform("sum") >= _ALARM_ROWS]
        # The least confident are the likeliest to be false.
        flagged = flagged.assign(mean=flagged.groupby(["alarm", "node"])["confidence"].transform("mean"))
        ordered = flagged.sort_values("mean", kind="stable").groupby(["alarm", "node"], sort=False)
        self._groups = [group.index.to_numpy() for _, group in ordered]

    def open(self, answered: Array, trusted: Array, units: Array) -> list[Array]:
        """The alarms that have no answer, then those called false that have only a few."""
        fresh, disputed = [], []
        for rows in self._groups:
            if not answered[rows].any():
                fresh.append(rows)
            elif 0 < len(set(units[rows[trusted[rows]]])) < _FOLLOW_UPS and not answered[rows].all():
                disputed.append(rows)
        return fresh + disputed
