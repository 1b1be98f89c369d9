"""Decision stumps, and their sum.

The stumps on one feature add up to one step function, so scoring a row costs one binary search for
each feature, however many stumps there were.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sentinel.kernels import Array


class Stump(NamedTuple):
    """Votes `yes` where a number is over `threshold` or a category is in `values`, and `no` elsewhere."""

    feature: int
    threshold: float | None
    values: tuple[float, ...]
    yes: Array
    no: Array

    def edges(self) -> list[float]:
        if self.threshold is not None:
            return [self.threshold]
        return [value + half for value in self.values for half in (-0.5, 0.5)]

    def votes(self, column: Array) -> Array:
        says_yes = np.isin(column.round(), self.values) if self.threshold is None else column > self.threshold
        return np.where(says_yes[:, None], self.yes, self.no)


class Steps(NamedTuple):
    """For each of `columns`, a value with n of its `edges` below it gets line n of its `scores`."""

    columns: list[int]
    edges: list[Array]
    scores: list[Array]

    def votes(self, x: Array) -> Array:
        votes = np.zeros((len(x), self.scores[0].shape[1]))
        for column, edges, scores in zip(*self, strict=True):
            votes += scores.take(np.searchsorted(edges, x[:, column]), axis=0)
        return votes


def added_up(stumps: Sequence[Stump], classes: int) -> Steps:
    steps = Steps([], [], [])
    for feature in sorted({stump.feature for stump in stumps} or {0}):
        own = [stump for stump in stumps if stump.feature == feature]
        edges = np.unique([edge for stump in own for edge in stump.edges()])
        scores = np.zeros((len(edges) + 1, classes))
        inside = np.append(edges, np.inf)  # a value from each step
        for stump in own:
            scores += stump.votes(inside if stump.threshold is not None else inside - 0.25)
        steps.columns.append(feature)
        steps.edges.append(edges)
        steps.scores.append(scores)
    return steps
