"""Teaches a fitted model what usual traffic looks like: typical values for reasons, and novelty."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from sentinel.kernels import Array
from sentinel.model.manifest import Feature
from sentinel.model.model import Model
from sentinel.model.novelty import FEWEST_ROWS, Novelty
from sentinel.model.preparation import Preparation

log = logging.getLogger(__name__)

_ROWS = 100_000


def with_usual(
    model: Model, rows: pd.DataFrame, y: Array, more: list[Feature], budget: float, taught_itself: bool
) -> Model:
    """Usual rows are those labelled, or else predicted, as a trusted class. Novelty also sees `more`."""
    manifest = model.manifest
    if len(rows) > _ROWS:
        chosen = np.sort(np.random.default_rng(manifest.seed).choice(len(rows), _ROWS, replace=False))
        rows, y = rows.iloc[chosen], y[chosen]
    probabilities = model.probabilities(rows)
    trusted = model.trusted[np.where(y < 0, probabilities.argmax(axis=1), y)]
    # A model is too sure of the rows to whose labels, or pseudo-labels, it was fitted.
    trust = None if taught_itself else np.where(y < 0, model.trust(probabilities), np.nan)
    seen = Preparation([*manifest.features, *more], "onehot")
    novelty = Novelty.fit(seen.transform(rows), trusted, budget, manifest.seed, trust)
    if budget and not novelty:
        log.info("With under %d trusted rows, the model cannot tell what is unlike them.", FEWEST_ROWS)
    changes = {
        "usual": typical(rows[trusted] if trusted.any() else rows, seen if novelty else model.preparation),
        "novelty_budget": budget if novelty else 0,
        "novelty_features": more if novelty else [],
    }
    return replace(model, manifest=manifest.model_copy(update=changes), novelty=novelty)


def typical(rows: pd.DataFrame, preparation: Preparation) -> dict[str, float | str | None]:
    """Each feature's median or commonest value, and None if it is mostly missing."""
    raw = np.concatenate([block for _, block in preparation.blocks(rows)], axis=1)
    usual: dict[str, float | str | None] = {}
    for feature, values in zip(preparation.features, raw, strict=True):
        finite = values[np.isfinite(values)]
        if feature.categories is not None:
            commonest = rows[feature.name][values == np.bincount(values.astype(int)).argmax()].iloc[0]
            usual[feature.name] = None if pd.isna(commonest) else str(commonest)
        elif len(finite) * 2 >= len(values):
            usual[feature.name] = float(np.quantile(finite, 0.5, method="lower"))
        else:
            usual[feature.name] = None
    return usual
