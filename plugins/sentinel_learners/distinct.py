"""Finds equal rows. Traffic repeats itself, and a row needs to be fitted or scored only once."""

import numpy as np

from sentinel.kernels import Array, kernel

_ODD = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(x: Array) -> tuple[Array, Array]:
    """The first row of each kind, in order, and each row's kind. `x` holds 32-bit or 64-bit numbers."""
    words = np.ascontiguousarray(x).view(np.uint32)
    words.flags.writeable = False  # one compiled form, whether or not the caller's array is writable
    multipliers = np.random.default_rng().integers(2**64, size=(words.shape[1],), dtype=np.uint64)
    table = np.full(2 << len(x).bit_length(), -1, np.int64)
    first, kind = np.empty(len(x), np.int64), np.empty(len(x), np.int64)
    return first[: _group(words, multipliers, table, first, kind)], kind


@kernel
def _group(words: Array, multipliers: Array, table: Array, first: Array, kind: Array) -> int:
    """The random multipliers keep crafted rows from colliding. They cannot change the result."""
    kinds = 0
    for row in range(len(words)):
        code = np.uint64(0)
        for column in range(words.shape[1]):
            code += np.uint64(words[row, column]) * multipliers[column]
        slot = np.int64((code * _ODD) >> np.uint64(32)) & (len(table) - 1)
        while table[slot] >= 0:
            other, difference = first[table[slot]], 0
            for column in range(words.shape[1]):
                difference |= words[row, column] ^ words[other, column]
            if not difference:
                break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], first[kinds] = kinds, row
            kinds += 1
        kind[row] = table[slot]
    return kinds
