"""The boosting loop of DS-AdaBoost, which finds each stump from histograms.

It is AdaBoost.MH with confidence-rated stumps (Schapire and Singer, 1999). Every row has a weight
for each class. On one side of a stump, let P be a class's weight over its own rows and N its weight
over the others: the side votes ln(P / N) / 2 for the class, and the best stump has the least sum of
sqrt(P * N) over sides and classes.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from sentinel.kernels import Array, helper, kernel
from sentinel_learners.bins import binned
from sentinel_learners.steps import Stump

TIE = 1e-7
"""Losses this close are equal, and the earlier stump wins: rounding must not decide."""
OTHERS, OWN = 0, 1


class Booster:
    """Holds distinct rows as bins. A *slot* is one bin of one feature, numbered across all features."""

    def __init__(self, x: Array, codes: Array, classes: int, bins: int, categorical: Sequence[int]) -> None:
        self._codes, self._classes, self._categorical = codes, classes, categorical
        self._bins = binned(x, bins, categorical)
        self._starts = np.cumsum([0, *(len(column.lowest) for column in self._bins)])
        commonest = np.array([np.bincount(column.of_row).argmax() for column in self._bins])
        self._commonest = commonest + self._starts[:-1]
        # Most values are their feature's commonest. Only the others are visited; it gets what is left.
        slots = np.array([column.of_row for column in self._bins]).T + self._starts[:-1].astype(np.int32)
        unusual = slots != self._commonest
        self._slots = slots[unusual].astype(np.uint32)
        self._row_starts = np.append(0, unusual.sum(axis=1).cumsum())

    def stumps(self, row_weights: Array, smoothing: float) -> Iterator[Stump]:
        """Yield stumps for as long as one lowers the loss. `smoothing` is added to each P and N."""
        weights = np.repeat(row_weights[:, None] / row_weights.sum() / self._classes, self._classes, axis=1)
        side = np.zeros(len(weights), np.bool_)
        factors = np.ones((2, self._classes, self._classes))
        is_own = np.where(np.eye(self._classes), 1, -1)
        while True:
            total, histogram = self._histogram(weights, side, factors)
            feature, yes, loss = self._best(total, histogram)
            if not loss < 0.5 - TIE:
                return
            inside = histogram[self._starts[feature] : self._starts[feature + 1]][yes].sum(axis=0)
            sides = np.maximum([total - inside, inside], 0) + smoothing
            votes = np.log(sides[:, OWN] / sides[:, OTHERS]) / 2
            yield self._stump(feature, yes, votes)
            side = yes.take(self._bins[feature].of_row)
            # Dividing by the old sum keeps the weights from drifting towards zero.
            factors = np.exp(-is_own * votes[:, None, :]) / weights.sum()

    def _histogram(self, weights: Array, side: Array, factors: Array) -> tuple[Array, Array]:
        """Reweigh the rows by the last stump. Return N and P of each class, in all and by slot."""
        histogram = np.zeros((self._starts[-1] + 1, 2, self._classes))
        _accumulate(self._slots, self._row_starts, self._codes, side, factors, weights, histogram)
        histogram /= histogram[-1, OTHERS].sum()
        histogram[:, OTHERS] -= histogram[:, OWN]
        total, histogram = histogram[-1], histogram[:-1]
        histogram[self._commonest] = total - np.add.reduceat(histogram, self._starts[:-1])
        return total, histogram

    def _best(self, total: Array, histogram: Array) -> tuple[int, Array, float]:
        """The best stump's feature, which of its bins say yes, and its loss."""
        best = 0, np.zeros(self._starts[1], bool), float(np.sqrt(abs(total.prod(axis=0))).sum())
        for feature in range(len(self._bins)):
            part = histogram[self._starts[feature] : self._starts[feature + 1]]
            for order in self._orders(feature, part):
                cut, loss = _best_cut(part, order, total, np.zeros_like(total), best[2])
                if cut:
                    yes = np.zeros(len(part), bool)
                    yes[order[cut:]] = True
                    best = feature, yes, loss
        return best

    def _orders(self, feature: int, part: Array) -> Array:
        """Numbers are cut in their own order. Categories are sorted by their share of each class in turn."""
        if feature not in self._categorical:
            return np.arange(len(part))[None]
        shares = part[:, OWN] / np.maximum(part.sum(axis=1), np.finfo(float).tiny)
        return np.ascontiguousarray(np.argsort(shares.T, kind="stable"))

    def _stump(self, feature: int, yes: Array, votes: Array) -> Stump:
        _, lowest, highest = self._bins[feature]
        if feature in self._categorical or not yes.any():
            # The set never holds the category of the most distinct rows, so an unseen one is treated like it.
            if yes[self._commonest[feature] - self._starts[feature]]:
                yes, votes = ~yes, votes[::-1]
            return Stump(feature, None, tuple(lowest[yes].tolist()), votes[1], votes[0])
        below, above = highest[yes.argmax() - 1], lowest[yes.argmax()]
        middle = below / 2 + above / 2
        return Stump(feature, float(middle if middle < above else below), (), votes[1], votes[0])


@kernel
def _accumulate(
    slots: Array, starts: Array, codes: Array, side: Array, factors: Array, weights: Array, histogram: Array
) -> None:
    """The histogram's last line is for all rows. For speed, OTHERS gets a row's own weight too."""
    classes, everything = weights.shape[1], len(histogram) - 1
    for row in range(len(codes)):
        code = np.uint32(codes[row])
        for column in range(classes):
            weights[row, column] *= factors[np.uint8(side[row]), code, column]
            histogram[everything, OTHERS, column] += weights[row, column]
        own = weights[row, code]
        histogram[everything, OWN, code] += own
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            slot = slots[entry]
            histogram[slot, OWN, code] += own
            for column in range(classes):
                histogram[slot, OTHERS, column] += weights[row, column]


@kernel
def _best_cut(part: Array, order: Array, total: Array, left: Array, best: float) -> tuple[int, float]:
    """How many bins of `order` go left for a loss under `best` (0 if none does), and that loss."""
    cut = 0
    for place in range(len(order) - 1):
        loss = 0.0
        for column in range(total.shape[1]):
            left[OTHERS, column] += part[order[place], OTHERS, column]
            left[OWN, column] += part[order[place], OWN, column]
            others, own = left[OTHERS, column], left[OWN, column]
            loss += _root(others, own) + _root(total[OTHERS, column] - others, total[OWN, column] - own)
        if loss < best - TIE:
            cut, best = place + 1, loss
    return cut, best


@helper
def _root(others: float, own: float) -> float:
    return float(np.sqrt(max(others * own, 0.0)))
