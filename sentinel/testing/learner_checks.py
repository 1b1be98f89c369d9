"""The contract of learners, as a check that raises AssertionError."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.host.contracts import Learner
from sentinel.model.model import Model
from sentinel.testing.row_checks import require
from sentinel.testing.rows import host_with

_CLASSES, _ROWS, _LABELLED = np.array(["normal", "scan", "flood"]), 150, 30


def check_learner(kind: type[Learner], **settings: Any) -> Model:
    """Train on three classes that are easy to tell apart, and return the model as read from its file."""
    from sentinel.training.training import train

    host, chance = host_with(kind, **settings), np.random.default_rng(0)
    codes = np.arange(_ROWS) % len(_CLASSES)
    truth = _CLASSES[codes]
    rows = pd.DataFrame({name: 10 ** (2 * codes + chance.random(_ROWS)) for name in ("size", "rate")})
    rows["service"] = np.array(["web", "mail", "other"])[codes]

    def trained(labelled: int) -> Model:
        table = rows.assign(label=np.where(np.arange(_ROWS) < labelled, truth, ""))
        try:
            model = train(table, host=host, learner=kind.name, baseline=False, novelty_budget=0)
        except SentinelError as error:
            raise AssertionError(f"With {labelled} of {_ROWS} rows labelled: {error}") from error
        right = np.mean(model.predict(rows)["predicted"].to_numpy() == truth)
        require(right >= 0.9, f"With {labelled} of {_ROWS} easy rows labelled, only {right:.0%} are right.")
        return model

    trained(_ROWS)
    model = trained(_LABELLED)
    # Rows between the classes show what the easy ones hide.
    probes = rows.apply(lambda column: chance.permutation(column.to_numpy()))
    shares = model.probabilities(probes)
    require(np.allclose(shares.sum(axis=1), 1, atol=1e-3), "Each row of predict_proba must sum to 1.")
    require(
        np.allclose(shares, trained(_LABELLED).probabilities(probes), atol=1e-5),
        "Two runs give different models: pass training.seed to whatever is random.",
    )
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.sentinel"))
        model = Model.load(path, host)
    require(np.allclose(shares, model.probabilities(probes)), "The model changes when saved and loaded.")
    return model
