import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sentinel_learners.distinct import distinct_rows

SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=12)


@given(arrays(st.sampled_from([np.float32, np.float64]), SHAPES, elements=st.sampled_from([0, 1, 2.5])))
def test_rows_are_of_one_kind_exactly_when_they_are_equal(x):
    first, kind = distinct_rows(x)
    assert first[kind].tolist() == [x.tolist().index(row) for row in x.tolist()]
    assert (np.diff(first) > 0).all()
    assert x.flags.writeable
