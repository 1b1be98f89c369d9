"""Learners side by side, on the same labels and the same test rows."""

import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.host.contracts import Learner, Training
from sentinel.host.host import Host
from sentinel.kernels import Array
from sentinel.model.classes import encode, trusted_codes, verdicts_for
from sentinel.model.preparation import Preparation
from sentinel.tables.labels import LabelsFile
from sentinel.tables.matching import Matcher
from sentinel.tables.options import DEFAULTS, TableOptions
from sentinel.training import fitting
from sentinel.training.dataset import gather
from sentinel.training.inputs import Input
from sentinel.training.metrics import HEADLINES, measure
from sentinel.training.training import require_classes

Choice = str | Learner | tuple[str, Mapping[str, Any]]
Split = Literal["distinct", "unseen", "unlabelled"]
_HELD_OUT = 0.25


def compare(
    table: Input,
    learners: Mapping[str, Choice] | Iterable[str],
    *,
    budget: float,
    host: Host | None = None,
    options: TableOptions = DEFAULTS,
    labels: Path | str | None = None,
    verdicts: Mapping[str, str] | None = None,
    seeds: Iterable[int] = range(5),
    split: Split = "distinct",
    test: Input | None = None,
    progress: Callable[[str], None] | None = None,
) -> pd.DataFrame:
    """One row of figures for each learner, seed and `labels_only` (fitted without the unlabelled rows).

    `budget` is how many labels the learners see: an int, or a float share. They are scored on `test`, or
    as `split` says: "distinct" holds out a quarter of the distinct rows with all their copies; "unseen"
    takes the unlabelled rows that copy no labelled row; "unlabelled" takes them all, copies included.
    """
    host = host or Host()
    choices = learners if isinstance(learners, Mapping) else {name: name for name in learners}
    built = {title: _learner(choice, host) for title, choice in choices.items()}
    data = gather(table, host=host, labels=labels, options=options)
    rows, (classes, y) = data.rows[data.features], encode(data.labels)
    require_classes(classes, data)
    prepared = {
        style: Preparation.fit(rows, data.features, style, data.categorical)
        for style in {learner.categories for learner in built.values()}
    }
    matrices = {style: preparation.transform(rows) for style, preparation in prepared.items()}
    copies = next(iter(prepared.values())).fingerprints(rows)
    groups = pd.factorize(data.rows["community_id"])[0] if data.connections else copies
    if test is not None:
        if labels:  # refuses a row number that could be of either table
            Matcher(LabelsFile(labels), [Path("table"), Path("test")])
        other = gather(test, host=host, labels=labels, options=options)
        classes, other_y = encode(other.labels, classes)
        y = np.append(y, other_y)
        matrices = {s: np.concatenate([x, prepared[s].transform(other.rows)]) for s, x in matrices.items()}
    judged = verdicts_for(classes, verdicts or {})
    results = []
    for seed in seeds:
        pool, known, scored = _masks(y, copies, groups, budget, split if test is None else None, seed)
        for title, learner in built.items():
            x = matrices[learner.categories]
            training = Training(seed, prepared[learner.categories].categorical, trusted_codes(judged))
            for labels_only, used in (False, pool), (True, known):
                if progress:
                    progress(f"{title}, seed {seed}")
                started = time.perf_counter()
                with fitting.silenced(learner):
                    fitted = fitting.fit(learner, training, x[used], np.where(known, y, -1)[used])
                seconds = time.perf_counter() - started
                figures = measure(y[scored], fitted.probabilities(x[scored], len(classes)), classes, judged)
                results.append(
                    {"learner": title, "seed": seed, "labels_only": labels_only}
                    | {name: np.nan if figures[name] is None else figures[name] for name in HEADLINES}
                    | {"labels": int(known.sum()), "pseudo_labels": len(fitted.pseudo_labels)}
                    | {"test_rows": int(scored.sum()), "seconds": seconds}
                )
    return pd.DataFrame(results)


def draw_labels(y: Array, budget: float, seed: int) -> Array:
    """A mask of `budget` labelled rows that has every class and otherwise keeps their ratio."""
    candidates = np.random.default_rng(seed).permutation(np.flatnonzero(y >= 0))
    count = budget if isinstance(budget, int) else round(budget * len(candidates))
    classes = pd.Series(y[candidates])
    if not classes.nunique() <= count <= len(candidates):
        raise SentinelError(
            f"A budget of {count:,} labels does not fit. Give from {classes.nunique()}, one for each "
            f"class, to {len(candidates):,}, the labelled rows that are not held out."
        )
    turn = classes.groupby(classes).cumcount() / classes.map(classes.value_counts())
    mask = np.zeros(len(y), bool)
    mask[candidates[np.argsort(turn.to_numpy(), kind="stable")[:count]]] = True
    return mask


def _masks(
    y: Array, copies: Array, groups: Array, budget: float, split: Split | None, seed: int
) -> tuple[Array, Array, Array]:
    """The training rows, those of them whose labels are shown, and the test rows.

    Equal rows have equal `copies`, and a connection's snapshots equal `groups`. Rows beyond their end are
    a test table's.
    """
    pool = np.arange(len(y)) < len(copies)
    if split == "distinct":
        kinds = pd.DataFrame({"y": y, "group": groups})[y >= 0].drop_duplicates("group")
        held = kinds.groupby("y").sample(frac=_HELD_OUT, random_state=seed)
        pool = ~np.isin(copies, copies[np.isin(groups, held["group"])])
    known = draw_labels(np.where(pool, y, -1), budget, seed)
    if split == "unseen":
        scored = ~np.isin(copies, copies[known]) & ~np.isin(groups, groups[known])
    else:
        scored = ~known if split == "unlabelled" else ~pool
    if not (scored := scored & (y >= 0)).any():
        raise SentinelError(
            "No labelled row is left to test on. Give a smaller budget or more labelled rows."
        )
    return pool, known, scored


def _learner(choice: Choice, host: Host) -> Learner:
    if isinstance(choice, Learner):
        return choice
    name, settings = (choice, {}) if isinstance(choice, str) else choice
    learner: Learner = host.create(Learner, name, **settings)
    return learner
