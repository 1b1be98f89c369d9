"""Between pandas frames and the structured arrays that kernels work on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sentinel.kernels.jit import Array

if TYPE_CHECKING:
    import pandas as pd


def to_records(frame: pd.DataFrame, names: Sequence[str] | np.dtype[Any]) -> Array:
    """The named columns as one structured array. A categorical column gives its codes.

    Given a structured type in place of names, a whole number or a flag that the rows lack becomes 0.
    """
    wanted = [name for name in names.names or () if name in frame] if isinstance(names, np.dtype) else names
    arrays = {name: frame[name].array for name in wanted}
    columns = {name: np.asarray(getattr(array, "codes", array)) for name, array in arrays.items()}
    fields = [(name, column.dtype) for name, column in columns.items()]
    records = np.zeros(len(frame), names if isinstance(names, np.dtype) else np.dtype(fields, align=True))
    for name, column in columns.items():
        may_lack = column.dtype.kind == "f" and records.dtype[name].kind != "f"
        records[name] = np.nan_to_num(column) if may_lack else column
    return records


def to_frame(records: Array) -> pd.DataFrame:
    """A structured array as a frame that shares its memory."""
    import pandas as pd

    return pd.DataFrame({name: records[name] for name in records.dtype.names or ()}, copy=False)
