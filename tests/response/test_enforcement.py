import threading

import pytest

from sentinel import Block, Enforcer, SentinelError, Status
from sentinel.response import enforcement
from sentinel.response.enforcement import Enforcement

BLOCKS = (Block("203.0.113.9", Status.BLOCKED, "scan", 600),)


class Firewall(Enforcer):
    name = "firewall"

    def __init__(self, failures=0, gate=None):
        self.failures, self.gate, self.blocks, self.done = failures, gate, None, threading.Event()

    def reconcile(self, blocks):
        if self.gate:
            self.gate.wait(60)
        self.failures -= 1
        if self.failures >= 0:
            raise OSError("busy")
        self.blocks = blocks
        self.done.set()


def test_failing_enforcer_is_retried_while_another_is_stuck(monkeypatch):
    monkeypatch.setattr(enforcement, "EVERY", 0.01)
    flaky = Firewall(failures=3)
    stuck = Firewall(gate=flaky.done)
    with Enforcement([stuck, flaky], "address") as running:
        running.update(BLOCKS)
        assert flaky.done.wait(30)
    assert flaky.blocks == stuck.blocks == BLOCKS
    assert running.failures["firewall"] == 3


def test_blocks_of_the_run_before_are_not_lifted_before_the_store_is_read():
    firewall = Firewall()
    with Enforcement([firewall], "address"):
        pass
    assert firewall.blocks is None


def test_blocking_is_refused_when_no_action_could_do_it():
    with pytest.raises(SentinelError, match="No enabled action can block obs nodes"):
        Enforcement([Firewall()], "obs")
