"""Between pandas frames and the structured arrays that kernels work on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sentinel.kernels.jit import Array

if TYPE_CHECKING:
    import pandas as pd


def to_records(frame: pd.DataFrame, names: Sequence[str]) -> Array:
    """The named columns as one structured array. A categorical column gives its codes."""
    arrays = [frame[name].array for name in names]
    columns = [np.asarray(getattr(array, "codes", array)) for array in arrays]
    fields = [(name, column.dtype) for name, column in zip(names, columns, strict=True)]
    records = np.empty(len(frame), np.dtype(fields, align=True))
    for name, column in zip(names, columns, strict=True):
        records[name] = column
    return records


def to_frame(records: Array) -> pd.DataFrame:
    """A structured array as a frame that shares its memory."""
    import pandas as pd

    return pd.DataFrame({name: records[name] for name in records.dtype.names or ()}, copy=False)
