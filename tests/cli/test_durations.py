import pytest
import typer

from sentinel.cli.durations import duration


@pytest.mark.parametrize("text", ["5400", "90m", "90 MIN", "1h30m", " 1.5 hours", "1 h 30 mins"])
def test_length_of_time_is_read_however_it_is_typed(text):
    assert duration(text) == 5400


@pytest.mark.parametrize("text", ["", "soon", "-5m", "0", "500ms", "1,5h", "2 months", "900d", "nan"])
def test_unclear_or_absurd_length_is_refused(text):
    with pytest.raises(typer.BadParameter):
        duration(text)
