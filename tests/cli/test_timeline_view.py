from sentinel import Status
from sentinel.cli.timeline_view import show_timeline
from sentinel.runs.telemetry.closed_loop import Change, Timeline


def shown(capsys, periods, nodes):
    changes = {
        node: [Change(str(at + 1), at, status, "") for at, status in steps] for node, steps in nodes.items()
    }
    show_timeline(Timeline([str(number + 1) for number in range(periods)], changes))
    return capsys.readouterr().out


def test_each_period_has_a_mark_and_nodes_are_in_numeric_order(capsys):
    nodes = {
        "10": [(0, Status.TRUSTED), (3, Status.BLOCKED)],
        "2": [(0, Status.SUSPICIOUS), (1, Status.WAITING)],
    }
    rows = [line.split() for line in shown(capsys, 5, nodes).splitlines()]
    assert rows.index(["2", "sWWWW", "Waiting", "2"]) + 1 == rows.index(["10", "...##", "Blocked", "4"])


def test_one_bad_period_shows_in_a_long_run(capsys):
    text = shown(capsys, 5000, {"a": [(0, Status.TRUSTED), (2501, Status.WAITING), (2502, Status.TRUSTED)]})
    assert "..W.." in text
    assert "each mark is the worst of" in text


def test_a_nodes_name_cannot_drive_the_terminal(capsys):
    assert "\x1b" not in shown(capsys, 1, {"\x1b[2J": [(0, Status.TRUSTED)]})
