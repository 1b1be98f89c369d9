"""Trains a model on the records, and saves it if it does no worse than the one in use."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.core.findings import Verdict
from sentinel.host.contracts import Learner
from sentinel.host.host import Host
from sentinel.kernels import Array
from sentinel.model.classes import class_key, verdict_of
from sentinel.model.model import Model
from sentinel.model.starter import MODEL
from sentinel.runs.watch.records import record_files
from sentinel.runs.watch.retraining import RETRAINED
from sentinel.tables.write import row_writer
from sentinel.training.dataset import gather
from sentinel.training.training import train

ASIDE = 4
"""One labelled connection in so many is kept aside."""
LABELLED = RETRAINED.with_name("labelled.parquet")


def retrain(folder: Path, labels: Path, in_use: Path, host: Host) -> str:
    """Says what came of it."""
    old = Model.load(in_use, host)
    files = [*filter(Path.exists, [folder / LABELLED]), *record_files(folder)]
    if not files:
        return "there are no records yet."
    data = gather(files, host=host, labels=labels)
    labelled = pd.notna(data.labels)
    if not labelled.any():
        return f"no line of {labels} matches the records, so the model in use stays."
    (folder / LABELLED).parent.mkdir(exist_ok=True)
    with row_writer(folder / LABELLED) as write:  # rotation must not take what someone has labelled
        write(data.rows[labelled])

    known = {class_key(name): verdict for name, verdict in old.verdicts.items()}
    verdicts = {name: known.get(class_key(name)) or verdict_of(name) for name in set(data.labels[labelled])}
    # By connection, and the same in every round, so that no retrained model has met them.
    aside = labelled & (pd.util.hash_array(data.rows["community_id"].to_numpy(object)) % ASIDE == 0)
    test = aside & data.rows["event"].isin(old.snapshots).to_numpy()
    if {verdicts[name] is Verdict.TRUSTED for name in data.labels[test]} != {True, False}:
        return "too few labels to keep both ordinary traffic and attacks aside, so the model in use stays."

    own = in_use != MODEL and old.manifest.learner in host.classes(Learner)
    new = train(
        data.rows.assign(label=data.labels)[~aside],
        host=host,
        learner=old.manifest.learner if own else None,
        settings=old.manifest.settings if own else None,
        verdicts={
            name: verdict for name in set(data.labels[labelled & ~aside]) if (verdict := verdicts[name])
        },
        baseline=False,
    )
    learnt = set(map(class_key, new.classes))
    for name, verdict in old.verdicts.items():
        if verdict is not Verdict.TRUSTED and class_key(name) not in learnt:
            return f'no label teaches the class "{name}", which the model in use knows, so it stays.'

    rows, truth = data.rows[test], data.labels[test]
    wanted = np.array([verdicts[name] for name in truth], object)
    before, after = (_verdicts(model, rows) == wanted for model in (old, new))
    for name in sorted(set(truth)):
        if after[truth == name].sum() < before[truth == name].sum():
            tally = _tally(after[truth == name], before[truth == name])
            return f'the new model is worse on "{name}" ({tally}), and is not used.'
    new.save(folder / RETRAINED)
    return f"the new model is no worse in any class ({_tally(after, before)})."


def _verdicts(model: Model, rows: pd.DataFrame) -> Array:
    return np.array([model.verdicts[name] for name in model.predict(rows)["predicted"]], object)


def _tally(after: Array, before: Array) -> str:
    return f"right on {after.sum():,} of {len(after):,} rows kept aside, against {before.sum():,}"


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(15)
    try:
        folder, labels, in_use = map(Path, sys.argv[1:])
        print(retrain(folder, labels, in_use, Host()))
    except (SentinelError, OSError) as error:
        sys.exit(str(error))
