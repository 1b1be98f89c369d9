import numpy as np
import pandas as pd
import pytest

from sentinel import SentinelError
from sentinel.model.preparation import Preparation


def fitted(style="onehot", **columns):
    return Preparation.fit(pd.DataFrame(columns), list(columns), style)


def test_numbers_are_log_scaled_and_standardised():
    values = np.array([0, 1, 1, -7.5, 4095, 4096, 1e12])
    logs = np.sign(values) * np.log1p(abs(values))
    x = fitted(v=values).transform(pd.DataFrame({"v": values}))
    assert x[:, 0] == pytest.approx((logs - logs.mean()) / logs.std(), rel=1e-6)


def test_gaps_take_the_median_and_infinity_lies_beyond_every_number():
    rows = pd.DataFrame({"v": [1, 5, 90, np.nan, np.nan, np.inf, -np.inf]})
    x = fitted(v=rows["v"]).transform(rows)
    assert np.isfinite(x).all()
    assert list(x[:, 1]) == [0, 0, 0, 1, 1, 0, 0]
    assert x[6, 0] < x[0, 0] < x[1, 0] == x[3, 0] < x[2, 0] < x[5, 0]


def test_categories_match_in_any_case_and_an_unseen_one_matches_none():
    rows = pd.DataFrame({"P": pd.Categorical(["UDP", "sctp", None, " tcp"])})
    assert fitted(p=["tcp", "udp"]).transform(rows).tolist() == [[0, 1], [0, 0], [0, 0], [1, 0]]
    assert fitted("codes", p=["tcp", "udp"]).transform(rows).ravel().tolist() == [1, 2, 2, 0]


def test_zeeks_history_keeps_its_case():
    assert fitted(history=["S", "s"]).features[0].categories == ["S", "s"]


def test_a_stray_word_among_numbers_is_refused_but_a_category_may_be_a_number():
    with pytest.raises(SentinelError, match='"v" holds numbers, but row 3 has "about 7"'):
        fitted(v=["1", "2", "about 7", "4"])
    doors = fitted(doors=["2", "3", "4", "5more"] * 3)
    assert doors.transform(pd.DataFrame({"doors": [3.0]})).tolist() == [[0, 1, 0, 0]]


def test_fingerprints_are_equal_exactly_for_equal_rows():
    rows = pd.DataFrame({"a": [1, 2, 1, np.nan, np.nan, 0.0, -0.0], "b": [2, 1, 2, 1, 1, 0, 0]})
    prints = fitted(**rows).fingerprints(rows)
    assert list(pd.factorize(prints)[0]) == [0, 1, 0, 2, 2, 3, 3]
