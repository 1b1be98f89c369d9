from sentinel.report.page import moment


def test_a_time_beyond_the_calendar_is_shown_at_its_end():
    assert (int(moment(-1e12, "%Y")), moment(0), moment(1e12, "%Y")) == (1, "1970-01-01 00:00:00", "9999")
