"""Writes the results as Markdown tables, each between its two marks in a page of the docs."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.papers import hossain, pachghare
from benchmarks.papers.data import CLASSES, KDD_FILES
from sentinel.training.metrics import HEADLINES

METRICS = ["average_precision", "roc_auc", "accuracy", "f1", "precision", "recall"]
RATES = {"detection_rate": 2, "false_alarm_rate": 3}
RATE_COLUMNS = ["Training rows: detection", "False alarms", "Test file: detection", "False alarms"]
_BLOCK = re.compile(r"(<!-- table: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def write(results: Mapping[str, pd.DataFrame], docs: Path) -> None:
    tables = {
        "gains": _gains(results["uci"]),
        "obs": _obs(results["obs"]),
        "whole": _whole(results["whole"]),
        "confusion": _confusion(results["whole"]),
        "few labels": _few_labels(results["few-labels"]),
        **{name: _uci(results["uci"], name) for name in hossain.UCI_LABELS},
        **{name: _sampled(results["sampled"], name) for name in KDD_FILES},
    }
    for page in docs / "papers.md", docs / "papers-tables.md":
        text = _BLOCK.sub(
            lambda found: f"{found[1]}\n{tables[found[2]]}\n\n{found[3]}", page.read_text("utf-8")
        )
        page.write_text(text, "utf-8")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]], names: int = 1) -> str:
    """The first `names` columns are text, and the others figures."""
    rule = ["---"] * names + ["--:"] * (len(header) - names)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))


def _figure(shares: pd.Series, digits: int = 1, published: float | None = None, sign: str = "") -> str:
    """In per cent: the mean, the standard deviation if there were several runs, and the paper's figure."""
    text = f"{100 * shares.mean():{sign}.{digits}f}"
    text += f" ± {100 * shares.std():.{digits}f}" if len(shares) > 1 else ""
    return text if published is None else f"{text} ({published:{sign}.{digits}f})"


def _uci(results: pd.DataFrame, name: str) -> str:
    paper = hossain.published().set_index(["data", "classifier", "method"]) * 100
    runs = results[results.data == name].groupby(["classifier", "method"])
    rows = [
        [choice, method]
        + [
            _figure(runs.get_group((choice, method))[metric], 1, paper[metric].get((name, choice, method)))
            for metric in METRICS
        ]
        for choice in hossain.classifiers(name)
        for method in ("labels only", "ST", "MST")
    ]
    return _table(["Classifier", "Method", *(HEADLINES[metric] for metric in METRICS)], rows, 2)


def _gains(results: pd.DataFrame) -> str:
    """Differences are taken within a seed, where all methods have the same labels."""
    ours = results.pivot_table("accuracy", ["data", "seed"], "method")
    paper = hossain.published().pivot_table("accuracy", "data", "method") * 100
    rows = [
        [
            f"{name}, {labels:,}",
            _figure((runs := ours.loc[name])["labels only"]),
            _figure(runs.MST - runs.ST, 1, paper.MST[name] - paper.ST[name], "+"),
            *(_figure(runs[method] - runs["labels only"], sign="+") for method in ("ST", "MST")),
        ]
        for name, labels in hossain.UCI_LABELS.items()
    ]
    header = ["Data, labels", "Labels only", "MST over ST", "ST over labels only", "MST over labels only"]
    return _table(header, rows)


def _obs(results: pd.DataFrame) -> str:
    rows = []
    for (classes, labels), published in hossain.OBS_PUBLISHED.items():
        runs = results[results.labels == labels].groupby(["split", "labels_only"]).get_group
        added = runs(("unlabelled", False)).pseudo_labels
        rows.append(
            [
                f"{classes}, {labels}",
                _figure(runs(("unlabelled", False)).accuracy, 2, 100 * published),
                _figure(runs(("unlabelled", True)).accuracy, 2),
                *(_figure(runs(("unseen", alone)).accuracy) for alone in (False, True)),
                f"{runs(('unseen', False)).test_rows.mean():.0f}",
                f"{added.min()} to {added.max()}",
            ]
        )
    header = ["Classes, labels", "All unlabelled rows: MST", "Labels only", "Unseen rows: MST", "Labels only"]
    return _table([*header, "Unseen rows", "Pseudo-labels"], rows)


def _rates(runs: pd.DataFrame, name: str, base: str, method: str) -> list[str]:
    published = pachghare.PUBLISHED[name, base].get(method, (None, None))
    return [
        _figure(runs[runs.scored == scored][rate], digits, figure if scored == "training rows" else None)
        for scored in ("training rows", "test file")
        for (rate, digits), figure in zip(RATES.items(), published, strict=True)
    ]


def _whole(results: pd.DataFrame) -> str:
    rows = [
        [
            name,
            method,
            *_rates(runs, str(name), "ds-adaboost", str(method)),
            *(f"{runs[count].iloc[0]:,}" for count in ("pseudo_labels", "wrong_pseudo_labels")),
        ]
        for (name, method), runs in results.groupby(["data", "method"], sort=False)
    ]
    return _table(["Data", "Method", *RATE_COLUMNS, "Pseudo-labels", "Wrong"], rows, 2)


def _sampled(results: pd.DataFrame, name: str) -> str:
    groups = results[results.data == name].groupby(["classifier", "method"], sort=False)
    rows = [[base, method, *_rates(runs, name, str(base), str(method))] for (base, method), runs in groups]
    return _table(["Classifier", "Method", *RATE_COLUMNS], rows, 2)


def _confusion(results: pd.DataFrame) -> str:
    matrices = results.set_index(["data", "method", "scored"]).confusion
    training, test = (json.loads(matrices["KDD'99", "entropy", s]) for s in ("training rows", "test file"))
    rows = [
        ["training rows", name, *(f"{ours:,} ({theirs:,})" for ours, theirs in zip(*lines, strict=True))]
        for name, *lines in zip(CLASSES, training, pachghare.PUBLISHED_CONFUSION, strict=True)
    ]
    rows += [["test file", name, *map("{:,}".format, line)] for name, line in zip(CLASSES, test, strict=True)]
    return _table(["Scored on", "True class", *CLASSES], rows, 2)


def _few_labels(results: pd.DataFrame) -> str:
    results = results[~results.labels_only | (results.learner == "entropy")]
    methods = results.learner.mask(results.labels_only, "labels only")
    shown = ["accuracy", *RATES]
    rows = [
        [method, *(_figure(runs[name], 2) for name in shown)] for method, runs in results.groupby(methods)
    ]
    return _table(["Method", *(HEADLINES[name] for name in shown)], rows)
