import pytest

from sentinel.testing import Capture


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("lo --block-unverified", "Give both"),
        ("lo --retrain 1h", "--records DIR and --labels FILE"),
        ("lo --labels labels.csv", "only by --retrain"),
        ("lo --model m --eve m", "already used"),
        ("nodes.csv --eve nodes.csv", "already used"),
        ("day.pcap", "sentinel analyze"),
        ("lo nodes.csv", "either one file, or interfaces"),
    ],
)
def test_options_that_cannot_work_together_are_refused_with_the_way_out(cli, words, hint):
    Capture().write("day.pcap")
    assert hint in cli("watch", *words.split(), code=1).stderr
