import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sentinel
from sentinel.runs.telemetry.judge import NOVEL


def by_the_paper(marks):
    status, result = "T", ""
    for mark in marks:
        if status == "B" or mark == "m":
            status = "B"
        elif status == "W":
            status = "S"
        elif mark != " ":
            status = "T" if mark == "." else "W" if status == "S" else "S"
        result += status
    return result


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(".sss m", min_size=8, max_size=8), min_size=1, max_size=4))
def test_each_node_follows_the_papers_flowchart(statuses, lines, histories):
    nodes = {f"n{number}": marks for number, marks in enumerate(histories)}
    assert statuses(lines(**nodes)) == {node: by_the_paper(marks) for node, marks in nodes.items()}


def test_a_held_node_is_not_trusted_for_having_been_silent(statuses, lines):
    assert statuses(lines(a="ss s .")) == {"a": "SWSWST"}


def test_a_repeated_line_is_not_a_second_period(statuses, lines):
    header, first, second = lines(a="s.")
    assert statuses([header, first, first, second]) == {"a": "ST"}


def test_the_worst_row_of_a_period_counts(statuses, lines):
    assert statuses([*lines(a="m"), *lines(a=".")[1:]]) == {"a": "B"}


def test_a_node_is_one_incident_that_escalates_once(lines, analyzed, tmp_path):
    (incident,) = analyzed(lines(a=".s.smms", b="......."), eve=tmp_path / "eve.json").incidents
    assert (incident.node, incident.verdict, incident.connections) == ("obs:a", "malicious", 5)
    assert "drop_rate is 0.8 " in " ".join(incident.reasons)
    assert incident.context == {"period": 5, "delay": 0.001, "drop_rate": 0.8}
    assert (tmp_path / "eve.json").read_text().count('"event_type":"alert"') == 2


def test_an_incident_ends_once_its_node_has_long_behaved(lines, analyzed):
    first, second = analyzed(lines(a="s" + "." * 30 + "s")).incidents
    assert first.id != second.id


def test_lasting_novelty_alerts_and_never_bars(lines, analyzed, statuses):
    rows = lines(lasting="??????", passing="??.??.")
    assert [(item.node, item.label) for item in analyzed(rows).incidents] == [("obs:lasting", NOVEL)]
    assert statuses(rows) == {"lasting": "TTSSSS", "passing": "TTTTTT"}


def test_a_class_without_a_verdict_never_bars(examples, lines, statuses):
    model = sentinel.train(examples.replace("malicious", "purple"), learner="st", baseline=False)
    assert statuses(lines(a="mmm"), model=model) == {"a": "SSS"}


def test_flooders_come_before_greedy_nodes_under_the_cap(lines, statuses):
    host = sentinel.Host({"blocking": {"per_minute": 1}})
    assert statuses(lines(a="ss", b=".m"), host=host) == {"a": "SS", "b": "TB"}


def test_a_model_of_another_table_is_refused_by_the_closed_loop(examples):
    other = examples.set_axis([*"abcde", "label"], axis=1)
    model = sentinel.train(other, learner="st", baseline=False)
    with (
        sentinel.ClosedLoop(model) as loop,
        pytest.raises(sentinel.SentinelError, match="not trained on node"),
    ):
        loop.decide(examples[:1])
