from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from sentinel import kernels

acquire, find, release = map(kernels.kernel, (kernels.acquire, kernels.find, kernels.release))


@given(st.lists(st.tuples(st.booleans(), st.integers(-8, 7).map(lambda key: key * 8))))
def test_the_table_counts_references_like_a_counter_though_keys_collide(steps):
    table, expected, numbers = kernels.new_table(16), Counter(), {}
    for adding, key in steps:
        if adding:
            number = acquire(table, key)
            assert not expected[key] or numbers[key] == number
            numbers[key] = number
            expected[key] += 1
        elif expected[key]:
            release(table, numbers[key])
            expected[key] -= 1
    assert all(table.entries[find(table, key)]["references"] == count for key, count in expected.items())
