"""Measures novelty on attack families and stretches of time that training never saw.

SENTINEL_DATA=... python -m benchmarks.novelty [nsl-kdd | kdd99 | unsw | cic | kddtest ...]

`kddtest` scores NSL-KDD's test file. It reports on a method, and must never choose one.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest

from benchmarks import learning
from benchmarks.papers import data
from sentinel.model.novelty import Novelty
from sentinel.model.preparation import Preparation
from sentinel.tables import read_table
from sentinel.tables.published import KDD_CLASS
from sentinel.tables.values import value_key
from sentinel_learners.auto_classifier import AutoClassifier

FOLDS, POOL = 3, 30_000
BUDGETS = 0.005, 0.01, 0.02, 0.05


def kdd(name, file=0):
    """With each attack's own name."""
    return read_table(data.path_of(data.KDD_FILES[name][file])).drop(columns="difficulty", errors="ignore")


# The table, how many labels, and whether its order is that of its recording
TABLES = {
    "nsl-kdd": (lambda: kdd("NSL-KDD"), 1000, False),
    "kdd99": (lambda: kdd("KDD'99"), 1000, True),
    "unsw": (learning.unsw, 600, True),
    "cic": (learning.cic, 400, True),
}


def tidy(table):
    return table.assign(label=table["label"].map(value_key).replace("benign", "normal"))


def flags(pool, rows, labels, seed):
    """For each test, which of `rows` are predicted as an attack or are novel."""
    prepare = Preparation.fit(pool, list(pool.columns.drop("label"))).transform
    x, new = prepare(pool), prepare(rows)
    y, classes = pd.factorize(pool["label"].map(lambda name: KDD_CLASS.get(name, name)))
    known, normal = learning.guided(x, y, labels, seed), classes.get_loc("normal")
    model = AutoClassifier(random_state=seed).fit(x, known)
    column = list(model.classes_).index(normal)
    trusted = np.where(known < 0, model.predict(x), known) == normal
    trust = np.where(known < 0, model.predict_proba(x)[:, column], np.nan)
    passed, new_trust = model.predict(new) == normal, model.predict_proba(new)[:, column]
    forest = IsolationForest(max_samples=min(2048, trusted.sum()), contamination=0.02, random_state=seed)
    found = {"classifier alone": ~passed, "isolation forest, 2%": forest.fit(x[trusted]).predict(new) < 0}
    tests = {"2%, without doubt": (0.02, None)} | {f"{budget:.2%}": (budget, trust) for budget in BUDGETS}
    for title, (budget, rating) in tests.items():
        found[title] = Novelty.fit(x, trusted, budget, seed, rating).flag(new, passed, new_trust)
    return pd.DataFrame(found).apply(lambda flag: flag | ~passed)


def held_out(name):
    """Each fold lacks a third of the attack families and, in a table in time order, of the normal rows."""
    load, labels, timed = TABLES[name]
    table = tidy(load())
    table = table.drop_duplicates(table.columns.drop("label"), ignore_index=True)
    families, normal = table["label"].value_counts().drop("normal"), table.index[table["label"] == "normal"]
    found, alarms = [], []
    for fold in range(FOLDS):
        stretch = np.array_split(normal, FOLDS)[fold] if timed else []
        unseen = table["label"].isin(families.index[fold::FOLDS])
        rest = table[~unseen].drop(index=stretch).sample(frac=1, random_state=fold)
        cut = min(12_000, len(rest) // 4)
        parts = {
            "attacks": table[unseen].sample(frac=1, random_state=fold).groupby("label").head(500),
            "false alarms": rest[:cut].query("label == 'normal'"),
            "false alarms at another time": table.loc[stretch],
        }
        rows = pd.concat(parts)
        flagged = flags(rest[cut : cut + POOL], rows, labels, fold).set_axis(rows.index)
        by_family = flagged.loc["attacks"].groupby(parts["attacks"]["label"]).mean()
        found.append(by_family[families[by_family.index] >= 8])
        alarms.append(flagged.drop(index="attacks").groupby(level=0).mean())
    return pd.concat(alarms).groupby(level=0).mean().T.assign(found=pd.concat(found).mean())


def kddtest():
    train, test = tidy(kdd("NSL-KDD")), tidy(kdd("NSL-KDD", 1))
    attack = np.tile(test["label"] != "normal", FOLDS)
    pools = [train.sample(2 * POOL, random_state=seed) for seed in range(FOLDS)]
    flagged = pd.concat([flags(pool, test, 1000, seed) for seed, pool in enumerate(pools)])
    return pd.DataFrame(
        {"accuracy": flagged.eq(attack, axis=0).mean(), "false alarms": flagged[~attack].mean()}
    )


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= {*TABLES, "kddtest"}:
        sys.exit(__doc__)
    for name in sys.argv[1:] or TABLES:
        result = kddtest() if name == "kddtest" else held_out(name)
        print(f"{name}, in %", (100 * result).round(1).to_string(), "", sep="\n", flush=True)
