import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from sentinel.training.sampling import Sample


def sampled(values, groups, batch, limit=100):
    sample = Sample(limit, seed=0)
    for start in range(0, len(values), batch):
        sample.add(pd.DataFrame({"x": values[start : start + batch]}), ["x"], groups[start : start + batch])
    return sample.rows()


def test_copies_of_one_row_and_a_large_attack_crowd_nothing_out():
    values = np.concatenate([np.zeros(50_000), np.arange(1, 60), np.arange(100, 20_105)])
    groups = np.repeat([0, 0, 1, 2], [50_000, 59, 20_000, 5])
    rows = sampled(values, groups, batch=5000)
    assert list(rows["x"][:60]) == list(range(60))
    assert rows["_copies"][0] == 50_000
    assert list(rows["x"][-5:]) == list(range(20_100, 20_105))
    assert len(rows) == 60 + 50 + 5


@settings(max_examples=10)
@given(st.integers(0, 99), st.integers(100, 600))
def test_the_sample_and_its_counts_do_not_depend_on_the_batches(seed, batch):
    rng = np.random.default_rng(seed)
    values, groups = rng.integers(0, 200, 600), rng.integers(0, 2, 600)
    assert sampled(values, groups, batch).equals(sampled(values, groups, 600))
