"""Exact counts over a sliding window, in bounded memory.

An item belongs to a group (a target, say) and is one member of it (a sender). Items wait in a
ring and are taken off the counts as they leave, so one costs the same however full the window is.
When the ring is full the oldest item leaves early.
"""

from typing import NamedTuple

import numpy as np

from sentinel.kernels import Array, Record, Table, acquire, find, helper, mix, new_table, release

CAPACITY = 1 << 17
ITEM = np.dtype([("time", "i8"), ("group", "i4"), ("member", "i4"), ("weight", "i8")])
POSITION = np.dtype([("oldest", "i8"), ("next", "i8"), ("span", "i8")])


class Tally(NamedTuple):
    position: Array
    ring: Array
    table: Table
    """A group's entry has its items in `references`, its distinct `members` and their total `weight`."""


class Counts(NamedTuple):
    items: int
    members: int
    weight: int
    repeats: int
    """The items of the latest one's member."""


def new_tally(seconds: int, capacity: int = CAPACITY) -> Tally:
    position = np.array([(0, 0, seconds * 1_000_000)], POSITION)
    return Tally(
        position, np.zeros(capacity, ITEM), new_table(2 * capacity, [("members", "i4"), ("weight", "i4")])
    )


@helper
def add(tally: Tally, now: int, key: int) -> int:
    """Count an item that has no member, and return how many its group has."""
    return int(tally.table.entries[_enter(tally, now, key).group].references)


@helper
def add_member(tally: Tally, now: int, key: int, member: int, weight: int) -> Counts:
    """Count an item, and return its group's counts."""
    item = _enter(tally, now, key)
    item.member, item.weight = acquire(tally.table, pair(member, key)), weight
    group, repeats = tally.table.entries[item.group], tally.table.entries[item.member].references
    group.members += repeats == 1
    group.weight += weight
    return Counts(group.references, group.members, group.weight, repeats)


@helper
def count(tally: Tally, now: int, key: int) -> int:
    """How many items a group has."""
    _expire(tally, now, 0)
    number = find(tally.table, key)
    return int(tally.table.entries[number].references if number else 0)


@helper
def pair(first: int, second: int) -> int:
    """One key for two, in this order: `mix` alone is the same both ways round."""
    return mix(first, second >> 1)


@helper
def share(part: int, whole: int) -> float:
    """To two decimals."""
    return float(np.floor(100 * part / whole + 0.5) / 100)


@helper
def _enter(tally: Tally, now: int, key: int) -> Record:
    _expire(tally, now, 1)
    position = tally.position[0]
    item = tally.ring[position.next & (len(tally.ring) - 1)]
    position.next += 1
    item.time, item.group, item.member = now, acquire(tally.table, key), 0
    return item


@helper
def _expire(tally: Tally, now: int, room: int) -> None:
    position, entries = tally.position[0], tally.table.entries
    while position.oldest < position.next:
        item = tally.ring[position.oldest & (len(tally.ring) - 1)]
        if now - item.time <= position.span and position.next - position.oldest + room <= len(tally.ring):
            return
        position.oldest += 1
        if item.member:
            entries[item.group].members -= entries[item.member].references == 1
            entries[item.group].weight -= item.weight
            release(tally.table, item.member)
        release(tally.table, item.group)
