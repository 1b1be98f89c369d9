"""The loops of scoring. They check no bounds: their arrays are validated when a model is made or loaded."""

import math

import numpy as np

from sentinel.kernels import Array, helper, kernel

LOGS = np.log1p(np.arange(4096.0))
"""Most features are small counts, and a look-up is several times quicker than a logarithm."""
NUMBER, NUMBER_AND_GAP, CODE, ONE_HOT = range(4)
LAYOUT = np.dtype(
    [
        ("kind", "i8"),
        ("at", "i8"),
        ("size", "i8"),
        ("fill", "f8"),
        ("most", "f8"),
        ("mean", "f8"),
        ("gain", "f8"),
    ]
)
"""How one feature becomes columns of the matrix, from column `at` on."""


@helper
def _signed_log(value: float, logs: Array) -> float:
    size = abs(value)
    small = size < len(logs) and size == np.uint32(size)
    return math.copysign(logs[np.uint32(size)] if small else math.log1p(size), value)


@kernel
def prepare(raw: Array, layout: Array, logs: Array, x: Array) -> None:
    """Fill the zeroed matrix `x` from `raw`, which has a row for each feature."""
    for feature in range(len(layout)):
        plan = layout[feature]
        kind, at, values = plan.kind, np.uintp(plan.at), raw[feature]
        last, scaled = np.nan, 0.0
        for row in range(len(x)):
            value = values[row]
            if kind == CODE:
                x[row, at] = value
            elif kind == ONE_HOT:
                if 0 <= value < plan.size:
                    x[row, at + np.uintp(value)] = 1
            else:
                if value != last:
                    last = value
                    if math.isnan(value):
                        value = plan.fill
                        if kind == NUMBER_AND_GAP:
                            x[row, at + np.uintp(1)] = 1
                    elif math.isinf(value):
                        value = math.copysign(plan.most, value)
                    scaled = (_signed_log(value, logs) - plan.mean) * plan.gain
                x[row, at] = scaled


@kernel
def add_leaves(
    x: Array, roots: Array, splits: Array, floats: Array, leaves: Array, work: Array, out: Array
) -> None:
    """Add each row's leaf of every tree to `out`. A negative node is the leaf `~node`.

    `splits` has four words for each: column, threshold, and both children. `floats` is the same memory.
    A group of rows descends a level at a time. Their steps do not depend on each other and have no
    branch to mispredict, so the processor overlaps them.
    """
    rows, nodes, reached = work[0], work[1], work[2]
    for first in range(0, len(x), len(rows)):
        group = x[first : first + len(rows)]
        sums = out[first : first + len(rows)]
        for root in roots:
            for row in range(len(group)):
                rows[row], nodes[row], reached[row] = row, root, root
            count = len(group) if root >= 0 else 0
            while count:
                count = _descend(group, splits, floats, rows, nodes, reached, count)
            for row in range(len(group)):
                leaf = np.uint32(~reached[row])
                for label in range(leaves.shape[1]):
                    sums[row, label] += leaves[leaf, label]


@helper
def _descend(
    x: Array, splits: Array, floats: Array, rows: Array, nodes: Array, reached: Array, count: int
) -> int:
    """Move the first `count` rows one level down, and keep in front those that are not yet at a leaf."""
    kept = 0
    for index in range(count):
        # Unsigned, an index is spared Numba's test for counting from the end.
        row, at = np.uint32(rows[index]), np.uint32(nodes[index]) * np.uintp(4)
        greater = x[row, np.uint32(splits[at])] > floats[at + np.uintp(1)]
        child = splits[at + np.uintp(2) + np.uintp(greater)]
        reached[row], rows[np.uint32(kept)], nodes[np.uint32(kept)] = child, row, child
        kept += child >= 0
    return kept
