"""A model's figures on labelled rows."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.core.findings import Verdict
from sentinel.host.host import Host
from sentinel.kernels import Array
from sentinel.model.classes import encode, verdict_of
from sentinel.model.model import Model
from sentinel.tables.names import quoted
from sentinel.tables.options import DEFAULTS, TableOptions
from sentinel.training.inputs import Inputs, parts
from sentinel.training.metrics import measure

log = logging.getLogger(__name__)


@dataclass
class Scored:
    """A model's answers on labelled rows."""

    classes: list[str]
    """The model's, then those that only the rows have."""
    verdicts: dict[str, Verdict | None]
    truth: Array
    probabilities: Array
    baseline: Array | None
    seen: dict[str, Array]
    """Whether each row was among the "labelled" and the "unlabelled" training rows, if the model knows."""

    def figures(self) -> dict[str, Any]:
        ours, alone = (
            None if shares is None else measure(self.truth, shares, self.classes, self.verdicts)
            for shares in (self.probabilities, self.baseline)
        )
        seen = self.seen
        return {
            "rows": len(self.truth),
            "rows_in_training": int((seen["labelled"] | seen["unlabelled"]).sum()) if seen else None,
            "rows_labelled_in_training": int(seen["labelled"].sum()) if seen else None,
            **(ours or {}),
            "labels_only": alone,
        }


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
    return score(model, inputs, host or Host(), labels, options).figures()


def score(
    model: Model, inputs: Inputs, host: Host, labels: Path | str | None, options: TableOptions
) -> Scored:
    model.check(host)
    options = replace(options, kdd_classes=options.kdd_classes or model.manifest.kdd_classes)
    found = []
    for part in parts(inputs, host, labels, options, model.manifest.label_column, model.features):
        scored = pd.notna(part.labels)
        if part.snapshots:
            scored &= part.rows["event"].isin(["end"]).to_numpy()
        if scored.any():
            rows = part.rows[scored]
            shares = [model.probabilities(rows, s) for s in (model.scorer, model.baseline) if s]
            found.append((part.labels[scored], model.preparation.fingerprints(rows), *shares))
    if not found:
        raise SentinelError("No row has a label to compare with. Give --label-column or --labels.")
    names, prints, *shares = map(np.concatenate, zip(*found, strict=True))
    classes, truth = encode(names, model.classes)
    if strangers := classes[len(model.classes) :]:
        log.warning("The model has no class %s, so it gets all such rows wrong.", quoted(strangers))
    shares = [np.pad(part, [(0, 0), (0, len(strangers))]) for part in shares]
    return Scored(
        classes,
        model.verdicts | {name: verdict_of(name) for name in strangers},
        truth,
        shares[0],
        shares[1] if model.baseline else None,
        {kind: np.isin(prints, known) for kind, known in (model.seen or {}).items()},
    )
