import threading

import pytest

from sentinel import Decision, Notifier, SentinelError, Status
from sentinel.response import dispatch
from sentinel.response.dispatch import Notifications
from sentinel.testing import Inbox, incident


class Raising(Notifier):
    name = "raising"

    def on_incident(self, incident):
        raise SystemExit("gives up")


class Stuck(Inbox):
    name = "stuck"

    def __init__(self):
        super().__init__()
        self.go = threading.Event()

    def on_incident(self, incident):
        self.go.wait(60)
        super().on_incident(incident)


def test_raising_action_is_named_and_counted_and_does_not_stop_the_others(caplog):
    inbox = Inbox()
    with Notifications([Raising(), inbox], lossless=True) as notifications:
        for stage in "opened", "ongoing", "escalated", "ended":
            notifications.incident(incident(stage=stage))
    assert [item.stage for item in inbox.incidents] == ["opened", "escalated", "ended"]
    assert notifications.missed == {"raising": 3, "inbox": 0}
    assert caplog.text.count('"raising" failed') == 1


def test_stuck_action_holds_up_neither_capture_nor_the_stop_and_its_losses_are_counted(monkeypatch):
    monkeypatch.setattr(dispatch, "BACKLOG", 5)
    monkeypatch.setattr(dispatch, "PATIENCE", 0)
    stuck = Stuck()
    with Notifications([stuck], lossless=False) as notifications:
        for _ in range(50):
            notifications.incident(incident())
    assert notifications.missed == {"stuck": 50}
    stuck.go.set()


def test_a_backlog_of_unverified_alerts_never_crowds_out_a_verified_one_or_a_block(monkeypatch):
    monkeypatch.setattr(dispatch, "BACKLOG", 5)
    stuck, block = Stuck(), Decision("203.0.113.9", Status.BLOCKED, 0, "guess")
    with Notifications([stuck], lossless=False) as notifications:
        for _ in range(50):
            notifications.incident(incident(verified=False))
        notifications.incident(incident(id="real", verified=True))
        notifications.decision(block)
        stuck.go.set()
    assert (stuck.incidents[-1].id, stuck.decisions) == ("real", [block])


def test_lossless_run_delivers_everything_in_order(monkeypatch):
    monkeypatch.setattr(dispatch, "BACKLOG", 2)
    inbox = Inbox()
    with Notifications([inbox], lossless=True) as notifications:
        for number in range(500):
            notifications.incident(incident(connections=number))
    assert [item.connections for item in inbox.incidents] == list(range(500))


def test_action_that_cannot_open_stops_the_command_and_closes_the_others():
    closed = []

    class Opens(Inbox):
        def close(self):
            closed.append(self.name)

    class Fails(Raising):
        def open(self):
            raise KeyError("token")

    with (
        pytest.raises(SentinelError, match='"raising" cannot start'),
        Notifications([Opens(), Fails()], True),
    ):
        pass
    assert closed == ["inbox"]
