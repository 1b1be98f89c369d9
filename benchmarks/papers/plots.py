"""The plots of docs/papers.md."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.papers import hossain, pachghare

GREY, ORANGE, BLUE = "#777777", "#d55e00", "#0072b2"


def draw(results: Mapping[str, pd.DataFrame], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, plot, source in ("uci", _uci, "uci"), ("obs", _obs, "obs"), ("kdd", _kdd, "whole"):
        figure = plot(results[source])
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(axis="x", alpha=0.3)
        handles, labels = figure.axes[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=5, frameon=False)
        figure.savefig(folder / f"{name}.png", dpi=90)


def _spread(axes: Axes, shares: pd.DataFrame, shift: float, colour: str, label: str) -> None:
    """A dot for each line of `shares`, whose columns are seeds."""
    places = np.arange(len(shares)) + shift
    mean, deviation = 100 * shares.mean(axis=1), 100 * shares.std(axis=1)
    axes.errorbar(mean, places, xerr=deviation, fmt="o", color=colour, markersize=4, label=label)


def _uci(results: pd.DataFrame) -> Figure:
    figure = Figure((9, 5.5), layout="constrained")
    ours = results.pivot_table("accuracy", ["data", "method", "classifier"], "seed")
    paper = hossain.published().set_index(["data", "method", "classifier"]).accuracy.sort_index()
    for axes, name in zip(figure.subplots(2, 3, sharey=True).flat, hossain.UCI_LABELS, strict=True):
        for method, shift, colour in ("labels only", -0.24, GREY), ("ST", 0, ORANGE), ("MST", 0.24, BLUE):
            _spread(axes, ours.loc[name, method].reindex(hossain.CLASSIFIERS), shift, colour, method)
            if method != "labels only":
                figures = 100 * paper[name, method].reindex(hossain.CLASSIFIERS)
                axes.plot(figures, np.arange(6) + shift, "x", color=colour, label=f"{method}, published")
        axes.set(title=name, yticks=range(6), yticklabels=hossain.CLASSIFIERS, ylim=(5.6, -0.6))
    figure.supxlabel("Accuracy, %", size="medium")
    return figure


def _obs(results: pd.DataFrame) -> Figure:
    figure = Figure((9, 2.8), layout="constrained")
    ours = results.pivot_table("accuracy", ["split", "labels_only", "labels"], "seed")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    titles = {
        "unlabelled": "All unlabelled rows, as in the paper",
        "unseen": "Rows that copy no labelled row",
    }
    names = [f"{classes} classes, {labels} labels" for classes, labels in hossain.OBS_PUBLISHED]
    for axes, (split, title) in zip(panels, titles.items(), strict=True):
        _spread(axes, ours.loc[split, True], -0.15, GREY, "labels only")
        _spread(axes, ours.loc[split, False], 0.15, BLUE, "MST")
        axes.set(title=title, xlabel="Accuracy, %", yticks=range(4), yticklabels=names, ylim=(3.5, -0.5))
    published = 100 * np.array(list(hossain.OBS_PUBLISHED.values()))
    panels[0].plot(published, np.arange(4) + 0.15, "x", color=BLUE, label="MST, published")
    return figure


def _kdd(results: pd.DataFrame) -> Figure:
    figure = Figure((9, 2.8), layout="constrained")
    missed, false = figure.subplots(1, 2, sharey=True)
    for scored, colour in ("training rows", BLUE), ("test file", ORANGE):
        runs = results[(results.scored == scored) & results.method.isin(["labels only", "entropy"])]
        names = runs.data + ", " + runs.method
        missed.plot(100 - 100 * runs.detection_rate, names, "o", color=colour, label=scored)
        false.plot(100 * runs.false_alarm_rate, names, "o", color=colour)
    cases = zip(runs.data, runs.method, strict=True)
    detected, alarms = np.transpose([pachghare.PUBLISHED[name, "ds-adaboost"][how] for name, how in cases])
    missed.plot(100 - detected, names, "x", color=BLUE, label="training rows, published")
    false.plot(alarms, names, "x", color=BLUE)
    for axes, what in (missed, "Attacks missed"), (false, "False alarms"):
        axes.set(xscale="log", xlabel=f"{what}, % (log scale)", ylim=(3.5, -0.5))
        axes.xaxis.set_major_formatter("{x:g}")
    return figure
