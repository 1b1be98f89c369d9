import pytest

from sentinel import SentinelError


def test_the_order_of_rows_in_the_file_does_not_matter(lines, statuses):
    header, *rows = lines(a=".ss.........m", b="s.s.s.s.s.s.s")
    assert statuses([header, *reversed(rows)]) == statuses([header, *rows])


def test_rotated_files_continue_each_other_in_any_order(lines, statuses):
    assert statuses(lines(first=3, a="s."), lines(a=".s")) == {"a": "TSWS"}


def test_files_of_different_nodes_share_their_periods(lines, statuses):
    assert statuses(lines(a=".m"), lines(b="s.")) == {"a": "TB", "b": "ST"}


def test_a_file_that_starts_over_is_a_later_run(lines, statuses):
    assert statuses(lines(a=".s"), lines(a="s..")) == {"a": "TSWST"}


def test_without_a_period_column_each_row_is_its_nodes_next_period(lines, statuses):
    rows = [line.partition(",")[2] for line in lines(a="ss.", b="..m")]
    assert statuses(rows) == {"a": "SWS", "b": "TTB"}


def test_dates_as_periods_time_the_alerts_and_the_waits(lines, analyzed, statuses):
    header, *rows = lines(a="ss....")
    rows = [
        header.replace("Iteration", "Time"),
        *(f"2024-01-01 00:00:{5 * n:02}{r[1:]}" for n, r in enumerate(rows)),
    ]
    assert analyzed(rows).incidents[0].first_seen == 1_704_067_200
    assert statuses(rows) == {"a": "SWWSTT"}


def test_a_gap_in_the_period_column_is_named(lines, analyzed):
    header, first, second = lines(a="..")
    with pytest.raises(SentinelError, match=r'Row 2 .* no "period"'):
        analyzed([header, first, second[1:]])
