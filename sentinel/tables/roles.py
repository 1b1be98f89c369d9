"""Which of a foreign table's columns are worth learning."""

import re

import numpy as np
import pandas as pd

from sentinel.tables.names import ALIASES, LABELS, key
from sentinel.tables.values import is_gap, looks_numeric, value_key

_BY_NAME = {
    "row id": "id uid flowid rowid row rownumber index indexlevel0 no unnamed0 pkseqid communityid "
    "node nodeid iteration tunnelparents",
    "address": " ".join([*ALIASES["src_ip"], *ALIASES["dst_ip"], "ip mac smac dmac srcmac dstmac"]),
    "source port": " ".join(ALIASES["src_port"]),
    "timestamp": " ".join([*ALIASES["ts"], "ts date ltime endtime lasttime firstseen lastseen"]),
    "another target": " ".join([*LABELS, "attemptedcategory detailedlabel attacklabel subcategory category"]),
    "notes": "note notes remark remarks comment comments description",
    "not known when scoring": "difficulty difficultylevel predicted confidence novel "
    "inputpredicted inputconfidence inputnovel",
}
_REASONS = {name: reason for reason, names in _BY_NAME.items() for name in names.split()}
_BY_CONTENT = {
    "address": re.compile(
        r"(\d{1,3}\.){3}\d{1,3}(:\d+)?|([\da-f]{0,4}:){3,7}[\da-f.]*|[\da-f:]*::[\da-f:]*", re.I
    ),
    "timestamp": re.compile(
        r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{4}|\d\d?:\d\d\b).*", re.I
    ),
}
_TARGET_NAME = re.compile(r"attack|label|class|malicious|benign|anomal|threat|intrusion|target|verdict", re.I)
_ENOUGH = 20
"""With fewer rows, a pattern may be chance."""


def is_annotation(name: str) -> bool:
    """Whether a column of this name holds what people or models say of a row. Row fingerprints omit these."""
    return _REASONS.get(key(name)) in ("another target", "notes", "not known when scoring")


def looks_like_time(text: str) -> bool:
    return bool(_BY_CONTENT["timestamp"].fullmatch(text))


def why_not_a_feature(column: pd.Series, labels: pd.Series) -> str | None:
    """The reason to leave this column out. `labels` is missing where a row has none."""
    name = str(column.name)
    if reason := _REASONS.get(key(name)):
        return reason
    present = column.dropna()
    if present.empty:
        return "empty"
    if pd.api.types.is_datetime64_any_dtype(column):
        return "timestamp"
    if pd.api.types.is_numeric_dtype(column):
        if _TARGET_NAME.search(name) and _marks_a_class(column, labels):
            return "another target"
        return _why_not_numbers(name, present.to_numpy(np.float64))
    if not pd.api.types.is_scalar(present.iloc[0]):
        return "lists"
    sample = [str(value) for value in present.iloc[:: len(present) // 200 + 1] if not is_gap(str(value))]
    for reason, pattern in _BY_CONTENT.items():
        if sum(bool(pattern.fullmatch(text)) for text in sample) > len(sample) * 0.8:
            return reason
    if sum(map(looks_numeric, sample)) > len(sample) / 2:
        return None  # numbers with a flaw, which preparation names
    if len(present) >= _ENOUGH and present.nunique() > len(present) * 0.9:
        return "row id or free text"
    # Filled in exactly where the label is: whoever labelled the rows wrote it.
    if labels.isna().any() and labels.notna().any() and column.notna().equals(labels.notna()):
        return "another target"
    suspect = _TARGET_NAME.search(name) or {"normal", "benign"} & {
        value_key(str(v)) for v in present.unique()
    }
    return "another target" if suspect and _marks_a_class(column, labels) else None


def _marks_a_class(column: pd.Series, labels: pd.Series) -> bool:
    """Whether one of its values, or its blank, is on all the rows of one class and on no others."""
    known = labels.notna().to_numpy()
    pairs = pd.DataFrame({"value": column.array[known], "label": labels.array[known]}).drop_duplicates()
    alone = ~pairs["value"].duplicated(keep=False) & ~pairs["label"].duplicated(keep=False)
    return bool(known.sum() >= _ENOUGH and 1 < len(pairs) <= known.sum() / 2 and alone.any())


def _why_not_numbers(name: str, values: np.ndarray) -> str | None:
    if len(values) >= _ENOUGH and values[0] in (0, 1) and (np.diff(values) == 1).all():
        return "row id"
    if re.search(r"time|date|seen|(^|[\W_])ts$", name, re.I):
        for unit in 1, 1e3, 1e6, 1e9:
            if values.min() > 6e8 * unit and values.max() < 4e9 * unit:
                return "timestamp"
    return None
