"""The public tables, each with its classes in a column named "label"."""

import functools
import os
import sys
from pathlib import Path

import pandas as pd
from sklearn import datasets

from sentinel.tables import read_table
from sentinel.tables.published import KDD_CLASS

CLASSES = ["normal", "dos", "r2l", "u2r", "probe"]
KDD_FILES = {
    "KDD'99": ("kdd99/kddcup.data_10_percent.gz", "kdd99/corrected.gz"),
    "NSL-KDD": ("nsl-kdd/KDDTrain+.txt.gz", "nsl-kdd/KDDTest+.txt.gz"),
}


def path_of(name: str) -> Path:
    if "SENTINEL_DATA" not in os.environ:
        sys.exit(f"Set SENTINEL_DATA to a folder that holds data/{name}.")
    return Path(os.environ["SENTINEL_DATA"], "data", name)


def uci(name: str) -> pd.DataFrame:
    if name in ("iris", "breast-cancer", "wine", "digits"):
        bundled = getattr(datasets, f"load_{name.replace('-', '_')}")(as_frame=True)
        return bundled.data.assign(label=bundled.target_names[bundled.target])
    files = {"adult": ["adult.data.gz", "adult.test.gz"], "balance": ["balance-scale.data"]}
    table = pd.concat(
        pd.read_csv(path_of(f"uci/{file}"), header=None, skipinitialspace=True, comment="|")
        for file in files.get(name, [f"{name}.data"])
    ).reset_index(drop=True)
    labels = table.pop(0 if name == "balance" else table.columns[-1]).astype(str).str.rstrip(".")
    # Glass is sorted by class, so its row numbers give the answer away.
    return table.drop(columns=[0] if name == "glass" else []).add_prefix("x").assign(label=labels)


def obs(classes: int) -> pd.DataFrame:
    table = read_table(path_of("obs/OBS-Network-DataSet_2_Aug27.arff"))
    labels = table["Class" if classes == 4 else "Node Status"]
    table = table.drop(columns=["Node", "Node Status", "Class"]).assign(label=labels)
    return table[labels != "P NB"].reset_index(drop=True) if classes == 2 else table


@functools.cache
def kdd(file: str) -> pd.DataFrame:
    table = read_table(path_of(file))
    table["label"] = table["label"].astype(str).str.rstrip(".").map(KDD_CLASS)
    return table.drop(columns="difficulty", errors="ignore")
