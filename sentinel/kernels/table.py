"""A hash table of 64-bit keys for kernels, with counted references.

An entry lives from its first `acquire` to its last `release`, and keeps its number meanwhile.
Nothing is evicted: size the table for the most references that you will hold.
"""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sentinel.kernels.jit import Array, helper

SEED = secrets.randbits(63)
"""Start every key from this, passed in as an argument, so that packets cannot be made to collide."""


class Table(NamedTuple):
    buckets: Array
    entries: Array
    """Entry 0 stands for "none". It holds the free list in `next` and the entries ever used in `key`."""


def new_table(capacity: int, fields: Sequence[tuple[Any, ...]] = ()) -> Table:
    """`fields` are yours. They start at zero, and must be back at zero by the last release."""
    entry = np.dtype([("key", "i8"), ("next", "i4"), ("references", "i4"), *fields], align=True)
    # The system hands out zeroed pages as they are touched, so memory follows use.
    return Table(np.zeros(1 << (capacity - 1).bit_length(), np.int32), np.zeros(capacity + 1, entry))


def grown(array: Array, size: int) -> Array:
    """The array, or a longer copy padded with zeros, so that it has at least `size` elements."""
    if size <= len(array):
        return array
    longer = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


@helper
def mix(key: int, value: int) -> int:
    """Fold a number into a key."""
    x: Any = np.uint64(key) ^ np.uint64(value)
    for _ in range(2):
        x = (x ^ (x >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(x ^ (x >> np.uint64(32)))  # type: ignore[return-value]


@helper
def find(table: Table, key: int) -> int:
    """The key's entry, or 0."""
    number = table.buckets[key & (len(table.buckets) - 1)]
    while number and table.entries[number].key != key:
        number = table.entries[number].next
    return np.int64(number)  # type: ignore[return-value]


@helper
def acquire(table: Table, key: int) -> int:
    """The key's entry, made if need be, with one more reference."""
    number = find(table, key)
    if not number:
        spare = table.entries[0]
        number = spare.next
        if number:
            spare.next = table.entries[number].next
        elif spare.key + 1 < len(table.entries):
            spare.key += 1
            number = spare.key
        else:
            raise OverflowError("more keys than the table was sized for")
        bucket = key & (len(table.buckets) - 1)
        table.entries[number].key, table.entries[number].next = key, table.buckets[bucket]
        table.buckets[bucket] = number
    table.entries[number].references += 1
    return number


@helper
def release(table: Table, number: int) -> None:
    entry = table.entries[number]
    entry.references -= 1
    if entry.references:
        return
    bucket = entry.key & (len(table.buckets) - 1)
    before = table.buckets[bucket]
    if before == number:
        table.buckets[bucket] = entry.next
    else:
        while table.entries[before].next != number:
            before = table.entries[before].next
        table.entries[before].next = entry.next
    entry.next = table.entries[0].next
    table.entries[0].next = number
