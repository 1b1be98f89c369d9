"""Measures `auto` and the choice of rows on public tables.

SENTINEL_DATA=... python -m benchmarks.learning labels|scale [--runs N] [--only TABLE]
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
from sklearn.ensemble import ExtraTreesClassifier

from benchmarks.papers import data
from sentinel.kernels import Array
from sentinel.model.preparation import Preparation
from sentinel.training.choice import Chooser
from sentinel_learners.auto import Auto
from sentinel_learners.auto_classifier import AutoClassifier

ROUNDS = 8
POOL, TEST = 20_000, 10_000
FIRST_SEED = 500


def _table(file: str, label: str, *dropped: str) -> pd.DataFrame:
    table = pd.read_csv(data.path_of(file), encoding="utf-8-sig", encoding_errors="replace")
    return table.drop(columns=list(dropped)).rename(columns={label: "label"})


def unsw() -> pd.DataFrame:
    return _table("unsw-nb15/UNSW_NB15_82332.csv.gz", "attack_cat", "id", "label")


def cic() -> pd.DataFrame:
    """In time order."""
    names = "id", "Flow ID", "Src IP", "Src Port", "Dst IP", "Attempted Category"
    table = _table("cic-ids2017/improved-sample.csv.gz", "Label", *names)
    return table.sort_values("Timestamp", kind="stable").drop(columns="Timestamp")


TABLES: dict[str, tuple[Callable[[], pd.DataFrame], int]] = {
    "kdd99": (lambda: data.kdd(data.KDD_FILES["KDD'99"][1]), 300),
    "car": (lambda: data.uci("car"), 100),
    "balance": (lambda: data.uci("balance"), 60),
    "glass": (lambda: data.uci("glass"), 40),
    "breast-cancer": (lambda: data.uci("breast-cancer"), 30),
    "wine": (lambda: data.uci("wine"), 18),
    "digits": (lambda: data.uci("digits"), 100),
    "nsl-kdd": (lambda: data.kdd(data.KDD_FILES["NSL-KDD"][0]), 1000),
    "cic": (cic, 300),
    "cic-thursday": (lambda: _table("cic-ids2017/thursday-webattacks-sample.csv.gz", " Label"), 300),
    "unsw": (unsw, 300),
    "adult": (lambda: data.uci("adult"), 300),
}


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
    parser.add_argument("part", choices=["labels", "scale"])
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--only", action="append", choices=TABLES)
    parser.add_argument("--rows", type=int, default=1_000_000, help="for scale")
    args = parser.parse_args()
    if args.part == "scale":
        scale(args.rows)
        return
    for name in args.only or TABLES:
        runs = pd.DataFrame([labels(name, FIRST_SEED + run) for run in range(args.runs)])
        print(f"{name}, in %", (100 * runs.mean()).round(2).to_string(), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
