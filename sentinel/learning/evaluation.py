"""A model's figures on labelled rows."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sentinel.errors import SentinelError
from sentinel.host import Host
from sentinel.learning.classes import encode, verdict_of
from sentinel.learning.inputs import Inputs, parts
from sentinel.learning.metrics import measure
from sentinel.learning.model import Model
from sentinel.tables.names import quoted
from sentinel.tables.options import DEFAULTS, TableOptions

log = logging.getLogger(__name__)


def evaluate(
    model: Model,
    inputs: Inputs,
    *,
    host: Host | None = None,
    labels: Path | str | None = None,
    options: TableOptions = DEFAULTS,
) -> dict[str, Any]:
    """The figures of `metrics.measure` on the labelled rows, a connection counting once, at its end.

    `labels_only` has the same for the learner without unlabelled rows. `rows_in_training` counts the
    rows that occurred in training, and `rows_labelled_in_training` those that had a label there.
    """
    host = host or Host()
    model.check(host)
    options = replace(options, kdd_classes=options.kdd_classes or model.manifest.kdd_classes)
    scorers = {"model": model.scorer} | ({"labels_only": model.baseline} if model.baseline else {})
    found = []
    for part in parts(inputs, host, labels, options, model.manifest.label_column):
        scored = pd.notna(part.labels)
        if part.snapshots:
            scored &= part.rows["event"].isin(["end"]).to_numpy()
        if scored.any():
            rows = part.rows[scored]
            shares = [model.probabilities(rows, scorer) for scorer in scorers.values()]
            found.append((part.labels[scored], model.preparation.fingerprints(rows), *shares))
    if not found:
        raise SentinelError("No row has a label to compare with. Give --label-column or --labels.")
    names, prints, *probabilities = map(np.concatenate, zip(*found, strict=True))
    classes, truth = encode(names, model.classes)
    if strangers := classes[len(model.classes) :]:
        log.warning("The model has no class %s, so it gets all such rows wrong.", quoted(strangers))
    verdicts = {name: verdict_of(name) for name in strangers} | model.verdicts
    figures = {
        name: measure(truth, np.pad(shares, [(0, 0), (0, len(strangers))]), classes, verdicts)
        for name, shares in zip(scorers, probabilities, strict=True)
    }
    seen = {kind: np.isin(prints, known) for kind, known in (model.seen or {}).items()}
    return {
        "rows": len(truth),
        "rows_in_training": int((seen["labelled"] | seen["unlabelled"]).sum()) if seen else None,
        "rows_labelled_in_training": int(seen["labelled"].sum()) if seen else None,
        **figures["model"],
        "labels_only": figures.get("labels_only"),
    }
