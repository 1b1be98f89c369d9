"""From inputs to a model."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.host.contracts import Extractor, Learner, Training
from sentinel.host.host import Host
from sentinel.kernels import Array
from sentinel.model import opaque
from sentinel.model.classes import encode, trusted_codes, verdicts_for
from sentinel.model.manifest import MAX_FEATURES, MAX_WIDTH, ClassUse, ExtractorUse, Feature, Manifest
from sentinel.model.model import Model, settings_of
from sentinel.model.novelty import DEFAULT_BUDGET
from sentinel.model.preparation import Preparation, describe
from sentinel.model.scorers import Blend, Scorer
from sentinel.tables.names import quoted
from sentinel.tables.options import DEFAULTS, TableOptions
from sentinel.training import fitting
from sentinel.training.dataset import LIMIT, Dataset, gather
from sentinel.training.inputs import Inputs
from sentinel.training.seeds import Joiner, seeds_for
from sentinel.training.storing import stored
from sentinel.training.usual import with_usual

log = logging.getLogger(__name__)


def train(
    inputs: Inputs,
    *,
    host: Host | None = None,
    labels: Path | str | None = None,
    learner: str | Learner | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    options: TableOptions = DEFAULTS,
    verdicts: Mapping[str, str] | None = None,
    seeds: bool = True,
    baseline: bool = True,
    novelty_budget: float | None = None,
    limit: int = LIMIT,
    progress: Callable[[str], None] | None = None,
) -> Model:
    """Self-train on captures, tables or frames, labelled by a column or by the labels file `labels`.

    `settings` are the learner's. `seeds` lets the starter's labelled rows join connections. `baseline`
    estimates the score with labels only, and keeps what `evaluate` compares with. `novelty_budget` is the
    share of trusted training rows that may count as novel. `limit` caps the unlabelled connections.
    """
    host = host or Host()
    learner = host.default_learner() if learner is None else learner
    chosen: Learner = host.create(Learner, learner, **settings or {}) if isinstance(learner, str) else learner
    data = gather(
        inputs, host=host, labels=labels, options=options, seed=seed, limit=limit, progress=progress
    )
    starter = seeds_for(data, bool(options.features), seed) if seeds and data.connections else None
    rows, names = data.rows[data.features], data.labels
    if starter:
        rows = pd.concat([rows[starter.rows.columns], starter.rows], ignore_index=True)
        names = np.concatenate([names, starter.labels])
    classes, y = encode(names)
    require_classes(classes, data)
    judged = verdicts_for(classes, verdicts or {})
    preparation = Preparation.fit(rows, list(rows.columns), chosen.categories, data.categorical)
    if len(rows.columns) > MAX_FEATURES or Preparation(preparation.features, "onehot").width > MAX_WIDTH:
        raise SentinelError(
            f"A model has at most {MAX_FEATURES:,} features, and {MAX_WIDTH:,} with a category's values "
            "counted singly. Choose fewer with --feature or --ignore."
        )
    x, own = preparation.transform(rows), len(data.rows)
    (x, seed_x), (y, seed_y), rows = np.split(x, [own]), np.split(y, [own]), rows.iloc[:own]
    quiet = Training(seed, preparation.categorical, trusted_codes(judged))
    joiner = Joiner(seed_x, seed_y, quiet.trusted, seed)

    def fit_on(part: Array | slice, training: Training = quiet) -> fitting.Fitted:
        if starter:
            return fitting.fit(chosen, training, *joiner.join(x[part], y[part], data.senders[part]))
        return fitting.fit(chosen, training, x[part], y[part])

    say = progress or (lambda text: None)
    say("fitting")
    fitted = fit_on(slice(None), replace(quiet, progress=progress))
    scorer = stored(fitted.estimator, chosen, x, len(classes))
    alone, estimate, seen = None, None, None
    if baseline:
        say("fitting with labels only")
        prints = preparation.fingerprints(rows)
        seen = {"labelled": np.unique(prints[y >= 0]), "unlabelled": np.unique(prints[y < 0])}
        groups = pd.factorize(data.rows["community_id"])[0] if data.connections else prints
        with fitting.silenced(chosen):
            alone = scorer if (y >= 0).all() else stored(fit_on(y >= 0).estimator, chosen, x, len(classes))
            estimate = fitting.estimate(fit_on, x, y, prints, groups, len(classes), seed)
    counts = (
        np.bincount(part, minlength=len(classes)).tolist()
        for part in (y[y >= 0], seed_y, fitted.pseudo_labels)
    )
    stopped = getattr(fitted.estimator, "termination_condition_", None)
    manifest = Manifest(
        features=preparation.features,
        categories=chosen.categories,
        usual=dict.fromkeys(rows.columns),
        classes=[
            ClassUse(name=name, verdict=judged[name], labels=given, seeds=seeded, pseudo_labels=guessed)
            for name, given, seeded, guessed in zip(classes, *counts, strict=True)
        ],
        extractors={},
        snapshots=("start", "update", "end") if data.snapshots else ("end",),
        learner=chosen.name,
        settings=settings_of(chosen),
        seed=seed,
        label_column=data.label_column,
        kdd_classes=options.kdd_classes,
        unlabelled=int((y < 0).sum()),
        stopped=stopped and str(stopped),
        baseline=estimate,
        libraries=opaque.libraries() if _tied(scorer) or _tied(alone) else {},
    )
    _warn(manifest)
    say("learning what is usual")
    model = Model(manifest, scorer, None, alone, seen)
    budget = DEFAULT_BUDGET if novelty_budget is None else novelty_budget
    taught_itself = hasattr(fitted.estimator, "transduction_")
    model = with_usual(model, data.rows, y, _unlearnt(data, model.features), budget, taught_itself)
    uses = _extractor_uses(data.extractors, model.features, host)
    return replace(model, manifest=model.manifest.model_copy(update={"extractors": uses}))


def _unlearnt(data: Dataset, learnt: list[str]) -> list[Feature]:
    """Features that the seeds lack. By the forgeable ones, a flood would make every client novel."""
    forgeable = [column.name for kind in data.extractors for column in kind.columns if column.forgeable]
    names = [name for name in data.features if name not in (*learnt, *forgeable)]
    return describe(data.rows, names, data.categorical)


def require_classes(classes: list[str], data: Dataset) -> None:
    if len(classes) == 1:
        raise SentinelError(
            f'Every labelled row is "{classes[0]}", and learning needs two classes. Label some rows of '
            'another: sentinel label. A blank label, -1 and "unknown" mean unlabelled.'
        )
    if not classes:
        cause = (
            f'the column "{data.label_column}" is blank'
            if data.label_column
            else 'no column is named "label"'
        )
        raise SentinelError(
            f"No row has a label{'' if data.connections else f': {cause}'}. Name a column with "
            "--label-column, or give --labels a file that matches the input. To make one: sentinel label"
        )


def _extractor_uses(kinds: list[type[Extractor]], features: list[str], host: Host) -> dict[str, ExtractorUse]:
    return {
        kind.name: ExtractorUse(
            version=kind.version, settings=settings_of(host.create(Extractor, kind.name)), features=used
        )
        for kind in kinds
        if (used := [column.name for column in kind.columns if column.name in features])
    }


def _tied(scorer: Scorer | None) -> bool:
    if isinstance(scorer, Blend):
        return any(map(_tied, scorer.members))
    return isinstance(scorer, opaque.Opaque) and scorer.keeper == "skops"


def _warn(manifest: Manifest) -> None:
    if unjudged := [use.name for use in manifest.classes if use.verdict is None]:
        log.warning(
            "There is no verdict for %s: such a class is at most suspicious and never leads to a block. "
            "Give one with --verdict CLASS=trusted, suspicious or malicious.",
            quoted(unjudged),
        )
    for library, version in manifest.libraries.items():
        log.warning(
            "This model is tied to %s %s and opens with no other version. Tree, stump and linear models "
            "have no such tie.",
            library,
            version,
        )
