"""Corrects packets that are dated far ahead of their neighbours.

Believed, such a date would end every open connection, and put the rest of its file after later files.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from sentinel.capture.buffer import Warn
from sentinel.capture.frames import Frames, joined
from sentinel.core.text import counted
from sentinel.kernels import Array, helper, kernel

LEAP = 60 * 10**9
"""Nanoseconds ahead that make a date suspect: the shortest time after which an idle connection ends."""
SLACK = 5 * 10**9
RUN = 8
"""A leap is real unless one of the next so many packets goes back to the time before it."""
STATE = np.dtype([("latest", "i8"), ("left_behind", "i8"), ("corrected", "i8"), ("begun", "?")])


def with_sound_dates(batches: Iterable[Frames], name: str, warn: Warn) -> Iterator[Frames]:
    """The frames in the same order. A leap at the end of a batch waits for the next batch."""
    state, waiting = np.zeros(1, STATE), None
    for batch in batches:
        frames = joined([waiting, batch]) if waiting else batch
        done = _correct(frames.index, state, False)
        waiting = joined([Frames(frames.data, frames.index[done:])]) if done < len(frames.index) else None
        if done:
            yield Frames(frames.data, frames.index[:done])
    if waiting:
        _correct(waiting.index, state, True)
        yield waiting
    if count := int(state["corrected"][0]):
        warn(f"{name} has {counted(count, 'packet')} dated far ahead. Each was given its neighbour's time.")


@kernel
def _correct(index: Array, states: Array, last: bool) -> int:
    """Returns how many frames are settled."""
    state = states[0]
    for i in range(len(index)):
        ts = index[i].ts
        # Going back to a clock that was left behind is no leap: interfaces may disagree.
        if not state.begun or (ts - state.latest > LEAP and abs(ts - state.left_behind) > LEAP):
            following = index[i + 1 : i + 1 + RUN]
            if len(following) < RUN and not last:
                return i
            if state.begun and _goes_back(following, ts, state.latest):
                index[i].ts = state.latest
            elif not state.begun and _is_alone(following, ts):
                index[i].ts = following[0].ts
            state.corrected += index[i].ts != ts
        elif state.latest - ts > LEAP:
            state.left_behind = state.latest
        state.latest, state.begun = index[i].ts, True
    return len(index)


@helper
def _goes_back(following: Array, leap: int, before: int) -> bool:
    found = False
    for i in range(len(following)):
        found |= before - SLACK <= following[i].ts < leap - LEAP
    return found


@helper
def _is_alone(following: Array, ts: int) -> bool:
    alone = len(following) > 1
    for i in range(len(following)):
        alone &= following[i].ts < ts - LEAP
    return alone
