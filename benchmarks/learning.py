"""Measures `auto`, the choice of rows and novelty on public tables.

SENTINEL_DATA=... python -m benchmarks.learning labels|novelty|scale [--runs N] [--only TABLE]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, IsolationForest

from benchmarks.papers import data
from sentinel.kernels import Array
from sentinel.learning.choice import Chooser
from sentinel.learning.novelty import Novelty
from sentinel.learning.preparation import Preparation
from sentinel.tables import read_table
from sentinel.tables.published import KDD_CLASS
from sentinel_learners.auto import Auto
from sentinel_learners.auto_classifier import AutoClassifier

ROUNDS = 8
POOL, TEST = 20_000, 10_000
FIRST_SEED = 500
BUDGETS = 0.005, 0.01, 0.02, 0.05


def _table(file: str, label: str, *dropped: str) -> pd.DataFrame:
    table = pd.read_csv(data.path_of(file), encoding="utf-8-sig", encoding_errors="replace")
    return table.drop(columns=list(dropped)).rename(columns={label: "label"})


def unsw() -> pd.DataFrame:
    return _table("unsw-nb15/UNSW_NB15_82332.csv.gz", "attack_cat", "id", "label")


def cic() -> pd.DataFrame:
    names = "id", "Flow ID", "Src IP", "Src Port", "Dst IP", "Timestamp", "Attempted Category"
    return _table("cic-ids2017/improved-sample.csv.gz", "Label", *names)


def nsl_families() -> pd.DataFrame:
    return read_table(data.path_of(data.KDD_FILES["NSL-KDD"][0])).drop(columns="difficulty")


TABLES: dict[str, tuple[Callable[[], pd.DataFrame], int]] = {
    "kdd99": (lambda: data.kdd(data.KDD_FILES["KDD'99"][1]), 300),
    "car": (lambda: data.uci("car"), 100),
    "balance": (lambda: data.uci("balance"), 60),
    "glass": (lambda: data.uci("glass"), 40),
    "breast-cancer": (lambda: data.uci("breast-cancer"), 30),
    "nsl-kdd": (lambda: data.kdd(data.KDD_FILES["NSL-KDD"][0]), 1000),
    "cic": (cic, 300),
    "cic-thursday": (lambda: _table("cic-ids2017/thursday-webattacks-sample.csv.gz", " Label"), 300),
    "unsw": (unsw, 300),
    "adult": (lambda: data.uci("adult"), 300),
}
FAMILIES = {"nsl-kdd": (nsl_families, "normal"), "unsw": (unsw, "Normal"), "cic": (cic, "BENIGN")}


def split(table: pd.DataFrame, seed: int) -> tuple[Array, Array, Array, Array]:
    """The matrix and the labels of a pool, then of test rows. No row is in both."""
    features = list(table.columns.drop("label"))
    table = table.drop_duplicates(features).sample(frac=1, random_state=seed)
    cut = min(TEST, len(table) // 4)
    pool, test = table[cut : cut + POOL], table[:cut]
    prepare = Preparation.fit(pool, features).transform
    return prepare(pool), pool["label"].to_numpy(object), prepare(test), test["label"].to_numpy(object)


def drawn(y: Array, count: int) -> Array:
    """`y` with all but `count` labels hidden. They keep the class ratio, and have every class."""
    turn = pd.Series(y).groupby(y).cumcount().to_numpy() / np.bincount(y)[y]
    return np.where(np.argsort(np.argsort(turn, kind="stable")) < count, y, -1)


def guided(x: Array, y: Array, count: int, seed: int) -> Array:
    """`y` with only the labels that `sentinel label` would ask for."""
    chooser, known = Chooser(x, np.ones(len(x)), np.arange(len(x)), Auto(), seed), np.full(len(x), -1)
    for done in range(1, ROUNDS + 1):
        for choice in chooser.choose(known, known >= 0, count * done // ROUNDS - (known >= 0).sum()):
            known[choice.row] = y[choice.row]
    return known


def labels(name: str, seed: int) -> dict[str, float]:
    load, count = TABLES[name]
    x, names, test, truth = split(load(), seed)
    y, classes = pd.factorize(names)
    some = drawn(y, count)
    forest = ExtraTreesClassifier(random_state=seed).fit(x[some >= 0], y[some >= 0])
    auto, chosen = (
        AutoClassifier(random_state=seed).fit(x, known) for known in (some, guided(x, y, count, seed))
    )
    result = {}
    for title, model in ("ExtraTrees", forest), ("auto", auto), ("guided", chosen):
        right = classes[model.predict(test)] == truth
        result[f"error, {title}"] = 1 - right.mean()
        result[f"mean recall, {title}"] = pd.Series(right).groupby(truth).mean().mean()
    return dict(sorted(result.items())) | {
        "1 - confidence, auto": 1 - auto.predict_proba(test).max(axis=1).mean()
    }


def novelty(name: str, seed: int) -> dict[str, float]:
    """Each attack family in turn is kept out of training. Families weigh the same in the result."""
    load, normal = FAMILIES[name]
    x, family, test, test_family = split(load(), seed)
    y, classes = pd.factorize(
        pd.Series(family).map(lambda one: KDD_CLASS.get(one, one) if name == "nsl-kdd" else one)
    )
    results = []
    for held, size in pd.Series([*family, *test_family]).value_counts().drop(normal).items():
        if size < 10:
            continue
        attacks = np.concatenate([x[family == held], test[test_family == held]])[:500]
        rows, pool = np.concatenate([attacks, test[test_family == normal]]), x[family != held]
        known = drawn(y[family != held], 600)
        model = AutoClassifier(random_state=seed).fit(pool, known)
        column = list(model.classes_).index(classes.get_loc(normal))
        shares, new = model.predict_proba(pool), model.predict_proba(rows)
        trusted, passed = shares.argmax(axis=1) == column, new.argmax(axis=1) == column
        isolation = IsolationForest(
            max_samples=min(2048, trusted.sum()), contamination=0.01, random_state=seed
        )
        flags = {"no novelty": ~passed, "isolation forest 1%": isolation.fit(pool[trusted]).predict(rows) < 0}
        trust = np.where(known < 0, shares[:, column], np.nan)[trusted]
        for title, budget, rating in (
            ("without doubt 1%", 0.01, None),
            *((f"{b:.1%}", b, trust) for b in BUDGETS),
        ):
            fitted = Novelty.fit(pool[trusted], trusted[trusted], budget, seed, rating)
            assert fitted
            flags[title] = fitted.flag(rows, passed, new[:, column])
        parts = {"found": slice(len(attacks)), "false alarms": slice(len(attacks), None)}
        results.append(
            {
                f"{part}, {how}": (flag | ~passed)[at].mean()
                for part, at in parts.items()
                for how, flag in flags.items()
            }
        )
    return dict(pd.DataFrame(results).mean())


def scale(count: int) -> None:
    """Time the command on a table of distinct rows: from a cold start, then with labels."""
    table = data.kdd(data.KDD_FILES["NSL-KDD"][0]).sample(count, replace=True, random_state=0)
    table["src_bytes"] += np.random.default_rng(0).integers(1000, size=count)
    with tempfile.TemporaryDirectory() as folder:
        rows, sheet = Path(folder, "rows.parquet"), Path(folder, "labels.csv")
        table.drop(columns="label").to_parquet(rows, index=False)
        for title in "cold start", "with 50 labels":
            started = time.perf_counter()
            words = ["label", str(rows), "--labels", str(sheet), "--ask", "50", "--no-input"]
            subprocess.run([sys.executable, "-m", "sentinel", *words], check=True, capture_output=True)
            print(f"{count:,} rows, {title}: {time.perf_counter() - started:.1f} s")
            asked = pd.read_csv(sheet)
            asked.assign(label=table["label"].to_numpy()[asked["row"] - 1]).to_csv(sheet, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["labels", "novelty", "scale"])
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--only", action="append", choices=TABLES)
    parser.add_argument("--rows", type=int, default=1_000_000, help="for scale")
    args = parser.parse_args()
    if args.part == "scale":
        scale(args.rows)
        return
    measure, names = (labels, TABLES) if args.part == "labels" else (novelty, FAMILIES)
    for name in args.only or names:
        runs = pd.DataFrame([measure(name, FIRST_SEED + run) for run in range(args.runs)])
        print(f"{name}, in %", (100 * runs.mean()).round(2).to_string(), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
