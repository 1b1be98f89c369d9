from collections import Counter

from sentinel import Analysis
from sentinel.cli.incident_view import SHOWN, show
from sentinel.testing import incident


def test_thousands_of_incidents_are_counted_and_hide_no_rarer_kind(capsys):
    forged = [incident(id=f"forged{n}", verified=False) for n in range(5000)]
    rare = [incident(id="proven", verified=True), incident(id="guesser", label="guess")]
    show(Analysis([*forged, *rare], counts=Counter(connections=1)))
    text = capsys.readouterr().out
    assert text.count("incident forged") == SHOWN - 2
    assert "incident proven" in text and "incident guesser" in text
    assert "And 4,952 more (4,952 scan)" in text
