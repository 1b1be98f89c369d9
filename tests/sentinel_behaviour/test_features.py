import pandas as pd

from scripts.starter.scenes import TLS_RECORD, Scene
from sentinel.testing.demo import demo_capture
from sentinel_behaviour import Behaviour

A, B = "198.19.0.1", "198.19.0.2"
NAMES = [column.name for column in Behaviour.columns]


def test_features_do_not_depend_on_the_batch_size(rows_of):
    scene = Scene("test")
    scene.capture = demo_capture()
    scene.trickle(A, B, 5, TLS_RECORD)
    for at in range(8):
        scene.ssh_login(A, B, at, [148], admitted=False)
        scene.ftp_login(B, A, at, 3, admitted=at == 7)
    whole, cut = (rows_of(scene.capture, event=None, batch_rows=size)[NAMES] for size in (1 << 16, 97))
    assert (whole.drop(columns="probe").max() > 0).all()
    pd.testing.assert_frame_equal(whole, cut)
