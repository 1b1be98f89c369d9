import numpy as np
import pytest

from sentinel.training.choice import Chooser, Why
from sentinel_learners.auto import Auto


def chooser(x, units=None, copies=None):
    units = np.arange(len(x)) if units is None else units
    copies = np.ones(len(x)) if copies is None else copies
    return Chooser(x.astype(np.float32), copies, units, Auto(trees=8), seed=0)


def clusters(sizes):
    kind = np.repeat(np.arange(len(sizes)), sizes)
    return 10 * np.eye(len(sizes))[kind] + np.random.default_rng(0).normal(
        0, 0.1, (len(kind), len(sizes))
    ), kind


def rows(choices):
    return np.array([choice.row for choice in choices], int)


def test_a_cold_start_asks_once_about_each_kind_of_row():
    x, kind = clusters([600, 200, 100, 30])
    y = np.full(len(x), -1)
    assert sorted(kind[rows(chooser(x).choose(y, y >= 0, 4))]) == [0, 1, 2, 3]


def test_rows_like_a_labelled_or_skipped_one_wait():
    x, kind = clusters([600, 200, 30])
    y, asked = np.full(len(x), -1), np.arange(len(x)) == 600
    y[0] = 0
    assert kind[rows(chooser(x).choose(y, asked, 1))].tolist() == [2]


def test_answers_close_in_on_the_boundary():
    x = np.random.default_rng(0).random((2000, 3))
    truth, y, guided = (x[:, 0] > 0.3).astype(int), np.full(2000, -1), chooser(x)
    for _ in range(4):
        choices = guided.choose(y, y >= 0, 6)
        y[rows(choices)] = truth[rows(choices)]
    doubted = rows([choice for choice in choices if choice.why == Why.DOUBT])
    assert np.median(abs(x[doubted, 0] - 0.3)) < 0.04


def test_a_small_unlabelled_cluster_is_found_although_two_classes_are_known():
    x, kind = clusters([1000, 1000, 15])
    y = np.where(np.isin(np.arange(len(x)), [0, 1, 2, 1000, 1001, 1002]), kind, -1)
    assert 2 in kind[rows(chooser(x).choose(y, y >= 0, 5))]


@pytest.mark.parametrize("count", [0, 7, 100])
def test_each_connection_is_asked_about_once_until_none_is_left(count):
    units, y = np.arange(60) // 3, np.repeat([0, 1, *[-1] * 18], 3)
    chosen = units[rows(chooser(np.random.default_rng(0).random((60, 2)), units).choose(y, y >= 0, count))]
    assert len(set(chosen) - {0, 1}) == len(chosen) == min(count, 18)


def test_alarms_come_first_and_leave_room_for_other_rows():
    x, kind = clusters([500, *[4] * 6])
    y, alarms = np.full(len(x), -1), [np.flatnonzero(kind == k) for k in range(1, 7)]
    assert kind[rows(chooser(x).choose(y, y >= 0, 5, alarms))].tolist() == [1, 2, 3, 4, 0]


def test_rows_like_it_count_their_copies():
    x, _ = clusters([50, 10])
    assert chooser(x, copies=np.full(60, 3)).alike(55) == 29
