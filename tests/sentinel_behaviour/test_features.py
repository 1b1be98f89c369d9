import pandas as pd

from sentinel.starter.demo import demo_capture
from sentinel_behaviour import Behaviour

NAMES = [column.name for column in Behaviour.columns]


def test_features_do_not_depend_on_the_batch_size(rows_of):
    whole, cut = (rows_of(demo_capture(), event=None, batch_rows=size)[NAMES] for size in (1 << 16, 97))
    assert (whole.drop(columns="probe").max() > 0).all()
    pd.testing.assert_frame_equal(whole, cut)
