from collections import deque

from hypothesis import given
from hypothesis import strategies as st

from sentinel.kernels import kernel, mix
from sentinel_behaviour.tally import add_member, count, new_tally

STEPS = st.tuples(st.sampled_from([0, 1, 400_000, 1_000_000]), *[st.integers(0, 3)] * 3)


@kernel
def step(tally, now, group, member, weight):
    return add_member(tally, now, mix(99, group), mix(99, member), weight), count(tally, now, mix(99, 0))


@given(st.lists(STEPS, max_size=80))
def test_counts_equal_a_recount_of_the_window_even_when_the_ring_is_full(steps):
    tally, window, now = new_tally(seconds=1, capacity=8), deque(maxlen=8), 0
    for pause, group, member, weight in steps:
        now += pause
        window.append((now, group, member, weight))
        recent = [item for item in window if now - item[0] <= 1_000_000]
        members = [item[2] for item in recent if item[1] == group]
        total = sum(item[3] for item in recent if item[1] == group)
        counts = len(members), len(set(members)), total, members.count(member)
        assert step(tally, now, group, member, weight) == (counts, sum(item[1] == 0 for item in recent))
