"""A sample of a stream of connections, in bounded memory."""

import numpy as np
import pandas as pd

from sentinel.kernels import Array

_LEAST = 50
"""Rows that each line of a labels file, or each class of a label column, may always keep."""


class Sample:
    """Keeps distinct rows, so that a flood's copies crowd nothing out, and counts the copies.

    The unlabelled rows are one group, and each source of labels is another, so that a small attack stays
    whole beside a large one. A group keeps its rows of lowest hash, whatever their order or batches.
    """

    def __init__(self, limit: int, seed: int) -> None:
        self._limit = limit
        self._salt = pd.util.hash_array(np.array([seed]))[0]
        self._frames: list[pd.DataFrame] = []
        self._waiting = 0
        self._bars: dict[int, np.uint64] = {}
        """For a full group, its highest hash."""
        self.seen = 0

    def add(self, rows: pd.DataFrame, features: list[str], groups: Array) -> None:
        """`groups` is 0 for a row that no label or line applies to."""
        self.seen += len(rows)
        hashes = pd.util.hash_pandas_object(rows[features], index=False).to_numpy()
        hashes = pd.util.hash_array(hashes ^ self._salt)
        keep = np.ones(len(rows), bool)
        for group, bar in self._bars.items():
            keep &= (groups != group) | (hashes <= bar)
        rows = _merged(rows[keep].assign(_group=groups[keep], _hash=hashes[keep], _copies=1))
        # As a category, a few kept rows would hold on to all of their batch's addresses.
        self._frames.append(rows.astype(dict.fromkeys(rows.select_dtypes("category"), "str")))
        self._waiting += len(rows)
        if self._waiting > self._limit / 2 or len(self._frames) > 200:
            self.rows()

    def rows(self) -> pd.DataFrame:
        """The sample in input order, with the column `_copies`."""
        rows = _merged(pd.concat(self._frames, ignore_index=True))
        groups, hashes = rows["_group"].to_numpy(), rows["_hash"].to_numpy()
        names, sizes = np.unique(groups, return_counts=True)
        large = (sizes > _LEAST) & (names != 0)
        share = max(_LEAST, self._limit // 2 // max(1, large.sum()))
        keep = np.ones(len(rows), bool)
        for group, size in zip(names, sizes, strict=True):
            if size > (most := share if group else self._limit):
                self._bars[group] = np.partition(hashes[groups == group], most - 1)[most - 1]
                keep &= (groups != group) | (hashes <= self._bars[group])
        self._frames, self._waiting = [rows[keep]], 0
        return self._frames[0].drop(columns=["_group", "_hash"]).reset_index(drop=True)


def _merged(rows: pd.DataFrame) -> pd.DataFrame:
    copies = rows.groupby(["_group", "_hash"], sort=False)["_copies"].transform("sum")
    return rows.assign(_copies=copies)[~rows.duplicated(["_group", "_hash"])]
