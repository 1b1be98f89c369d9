from pathlib import Path

import pandas as pd
import pytest

from sentinel import Host, SentinelError, TableOptions
from sentinel.tables.times import epoch_seconds
from sentinel.training.dataset import gather


def hours(times):
    column = pd.Series([f"15/03/2024 {time}" for time in times.split(",")])
    return (epoch_seconds(column, "ts") % 86_400 // 3600).tolist()


@pytest.mark.parametrize(
    "times", ["12:50,12:59,1:00,1:15", "1:00,1:15,12:50,12:59", "9:00,11:30,02:00,4:00", "1:01,12:59,8:55"]
)
def test_a_12_hour_clock_without_am_or_pm_is_refused(times):
    with pytest.raises(SentinelError, match="no AM or PM"):
        hours(times)


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ("12:59,13:00,1:00", [12, 13, 1]),
        ("12:59 PM,1:00 PM", [12, 13]),
        ("12:59Z,1:00Z", [12, 1]),
        ("2:00,11:00,12:30", [2, 11, 12]),
        ("12:30,11:00,2:00", [12, 11, 2]),
        ("9:00,11:00,8:00,10:00", [9, 11, 8, 10]),
    ],
)
def test_other_times_are_read_as_written(times, expected):
    assert hours(times) == expected


def test_the_hour_at_which_the_day_starts_settles_it():
    times = "11:59", "12:59", "1:00", "1:16"
    Path("t.csv").write_text("Timestamp,rate\n" + "".join(f"15/03/2024 {time},5\n" for time in times))
    Path("labels.csv").write_text("start,end,label\n2024-03-15 12:50,2024-03-15 1:15 PM,a\n")
    data = gather("t.csv", host=Host(), labels="labels.csv", options=TableOptions(day_starts=7))
    assert data.labels.tolist() == [None, "a", "a", None]
