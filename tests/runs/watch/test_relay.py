import threading

from sentinel.response.surroundings import Surroundings
from sentinel.runs.watch import relay
from sentinel.runs.watch.relay import Relay
from sentinel.store.store import Store
from sentinel.testing import incident
from tests.response.test_responder import ATTACKER, Run


def test_capture_goes_on_while_the_routes_are_read_and_the_block_waits_for_them(monkeypatch):
    monkeypatch.setattr(relay, "BEHIND", 5)
    looking, done = threading.Event(), threading.Event()

    def slow_look():
        looking.set()
        assert done.wait(30)
        return Surroundings()

    with Store() as store:
        run = Run(store)
        run.guards._look = slow_look
        with Relay(run.responder) as listener:
            attack = {"node": ATTACKER, "verified": True, "time": 0}
            listener.respond(incident(**attack))
            assert looking.wait(30)
            for stage, verified in [("ongoing", False)] * 8 + [("ongoing", True), ("ended", True)]:
                listener.respond(incident(**attack | {"verified": verified}, stage=stage))
            assert (run.blocks, run.incidents) == ({}, [])
            done.set()
    assert run.blocks == {ATTACKER: 600}
    assert [told.stage for told in run.incidents] == ["opened", *["ongoing"] * 6, "ended"]
    assert run.responder.failures.count == 3
