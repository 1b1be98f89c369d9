import math
from contextlib import ExitStack
from ipaddress import ip_network

import pytest

from sentinel import Host, SentinelError, Status, Verdict
from sentinel.response import guards
from sentinel.response.control import Operator
from sentinel.response.guards import Guards
from sentinel.response.responder import Responder
from sentinel.response.surroundings import Surroundings
from sentinel.store.store import Store
from sentinel.testing import incident

ATTACKER = "203.0.113.9"


class Run:
    """A responder on a made-up machine, and what its actions were given."""

    def __init__(self, store, settings=None, block=True, **options):
        self.store, self.incidents, self.decisions, self.blocks = store, [], [], {}
        self.incident, self.decision = self.incidents.append, self.decisions.append
        self.machine = {ip_network("192.0.2.254"): "a gateway", ip_network("2001:db8:1::1"): "this host"}
        self.logins = {}
        settings = Host(settings).settings
        self.guards = Guards(settings, store, lambda: Surroundings(self.machine, self.logins))
        enforce = self.enforce if block else None
        self.responder = Responder(settings, store, self, enforce=enforce, guards=self.guards, **options)

    def enforce(self, blocks):
        self.blocks = {block.node: block.expires_at for block in blocks}

    def see(self, node=ATTACKER, **changes):
        fields = {"id": str(node), "node": node, "src_ip": node, "time": 0, "verified": True, **changes}
        self.responder.respond(incident(**fields))
        return self.incidents[-1].action


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setattr(guards, "FRESH", -1)
    with ExitStack() as stack:
        yield lambda *given, **more: Run(stack.enter_context(Store(tmp_path / "nodes.db")), *given, **more)


def test_malicious_verdict_blocks_at_once_and_until_its_expiry(start):
    run = start()
    assert run.see() == "blocked for 10 min"
    assert run.blocks == {ATTACKER: 600}
    assert run.responder.quiet_until(ATTACKER) == math.inf
    run.responder.advance(601)
    assert run.blocks == {}
    assert run.responder.quiet_until(ATTACKER) == 602
    assert [decision.status for decision in run.decisions] == [Status.BLOCKED, Status.TRUSTED]
    assert run.see(stage="ended", time=700) == "blocked for 10 min"


def test_alerting_run_leaves_no_block_for_a_later_blocking_run(start):
    assert start(block=False).see() == "alert only"
    run = start()
    run.responder.advance(1)
    assert run.blocks == {}
    assert run.store.get(ATTACKER).status is Status.SUSPICIOUS


def test_forgeable_evidence_blocks_only_when_asked_to(start):
    run = start()
    assert "could be forged" in run.see(verified=False)
    assert run.blocks == {}
    assert start(unverified=True).see(verified=False) == "blocked for 10 min"


@pytest.mark.parametrize("verified", [(False, False), (False, True), (True, False), (True, True)])
def test_waiting_takes_two_periods_of_verified_evidence(start, verified):
    run = start()
    for time, proof in zip((0, 10), verified, strict=True):
        run.see(verdict=Verdict.SUSPICIOUS, time=time, verified=proof)
    assert run.blocks == ({ATTACKER: 20} if all(verified) else {})


@pytest.mark.parametrize("verdict", [Verdict.SUSPICIOUS, Verdict.MALICIOUS])
@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"blockable": False}, "novelty"),
        ({"node": None}, "no single source"),
        ({"node": "192.0.2.254"}, "a gateway"),
        ({"node": "::ffff:192.0.2.254"}, "a gateway"),
        ({"node": "2001:db8:1::/64", "src_ip": None}, "this host"),
        ({"node": "64:ff9b::/64", "src_ip": None}, "many IPv4 hosts"),
        ({"node": "198.51.100.7"}, "shared range"),
        ({"node": "10.1.2.3"}, "allow list"),
        *(({"node": node}, "loopback") for node in ("127.8.8.8", "::1")),
        *(({"node": node}, "link-local") for node in ("169.254.3.4", "fe80::/64")),
        *(({"node": node}, "multicast") for node in ("224.0.0.251", "ff02::1")),
        *(({"node": node}, "unspecified") for node in ("0.0.0.0", "::")),
        ({"node": "255.255.255.255"}, "broadcast"),
    ],
)
def test_what_is_never_blocked_never_waits_either_and_the_alert_says_why(start, verdict, changes, why):
    settings = {"network": {"shared": ["198.51.100.0/24"]}, "blocking": {"allow": ["10.1.0.0/16"]}}
    run = start(settings, unverified=True)
    for time in 0, 10, 20:
        assert why in run.see(verdict=verdict, time=time, **changes)
        assert run.blocks == {}


def test_private_address_and_foreign_prefix_are_blocked_and_a_neighbour_by_its_address(start):
    run = start()
    run.see("192.168.1.7")
    run.see("2001:db8:2::/64", src_ip="2001:db8:2::5")
    run.see("2001:db8:1::/64", src_ip="2001:db8:1::5")
    assert set(run.blocks) == {"192.168.1.7", "2001:db8:2::/64", "2001:db8:1::5"}


def test_burst_of_blocks_trips_the_cap_and_says_so(start, caplog):
    run = start()
    actions = [run.see(f"203.0.113.{number}", time=number) for number in range(30)]
    assert len(run.blocks) == 20
    assert all("cap of 20 new blocks a minute" in action for action in actions[20:])
    assert caplog.text.count("Alerting only") == 1
    assert run.see("203.0.113.29", time=61, stage="ongoing") == "blocked for 10 min"


def test_second_block_takes_new_evidence_and_is_longer(start):
    run = start()
    run.see(connections=10)
    assert "too little new evidence" in run.see(stage="ongoing", time=700, connections=11)
    assert "too little" in run.see(stage="ongoing", time=700, connections=99, forgeable_connections=88)
    assert run.see(stage="ongoing", time=701, connections=30) == "blocked for 40 min"


def test_restart_keeps_each_expiry_and_announces_nothing_again(start):
    start().see()
    run = start()
    run.responder.advance(100)
    assert run.blocks == {ATTACKER: 600}
    assert run.decisions == run.incidents == []


def test_allowing_a_range_from_another_process_lifts_the_block_at_once_and_for_good(start):
    run = start()
    assert run.see() == "blocked for 10 min"
    Operator(start().store, "ann", 5).allow("203.0.113.0/24", "a partner")
    run.responder.advance(5)
    assert run.blocks == {}
    assert "allow list" in run.see(id="another", time=6)


def test_block_is_lifted_when_its_address_becomes_a_gateway(start):
    run = start()
    assert run.see() == "blocked for 10 min"
    run.machine[ip_network(ATTACKER)] = "a gateway"
    run.responder.advance(11)
    assert run.blocks == {}


BREAK_IN = {"id": "in", "label": "break-in", "failures_since": 100, "first_seen": 130, "time": 131}


def test_intruders_own_session_neither_prevents_its_block_nor_lifts_it_after_a_restart(start):
    run, later = start(), start()
    run.logins[ip_network(ATTACKER)] = later.logins[ip_network(ATTACKER)] = 120
    assert "logged in over SSH" in run.see(first_seen=100, time=125)
    assert run.see(**BREAK_IN) == "blocked for 10 min"
    for each in run, later:
        each.responder.advance(200)
        assert each.blocks == {ATTACKER: 731}


@pytest.mark.parametrize(
    ("login", "allow", "why"), [(99, [], "logged in over SSH"), (130, [ATTACKER], "allow list")]
)
def test_older_session_and_allow_list_protect_against_a_break_in(start, login, allow, why):
    run = start({"blocking": {"allow": allow}})
    run.logins[ip_network(ATTACKER)] = login
    assert why in run.see(**BREAK_IN)
    assert run.blocks == {}


def test_older_session_that_shows_only_later_lifts_the_block(start):
    run = start()
    assert run.see(**BREAK_IN) == "blocked for 10 min"
    run.logins[ip_network(ATTACKER)] = 99
    run.responder.advance(200)
    assert run.blocks == {}


@pytest.mark.parametrize("verdict", [Verdict.SUSPICIOUS, Verdict.MALICIOUS])
def test_login_that_lands_as_the_guesser_is_barred_releases_nobody(start, verdict):
    run = start()
    for time in 110, 120:
        run.see(verdict=verdict, first_seen=100, time=time)
    run.logins[ip_network(ATTACKER)] = 109.5
    run.responder.advance(121)
    assert set(run.blocks) == {ATTACKER}
    run.see(**BREAK_IN | {"time": 122})
    run.responder.advance(200)
    assert run.store.get(ATTACKER).status is Status.BLOCKED


def test_break_in_spares_an_operator_in_the_intruders_prefix(start):
    run = start()
    run.logins |= {ip_network(peer): 130 for peer in ("2001:db8:2::5", "2001:db8:2::6", "2001:db8:3::5")}
    run.see("2001:db8:2::/64", src_ip="2001:db8:2::5", **BREAK_IN)
    run.see("2001:db8:3::/64", src_ip="2001:db8:3::5", **BREAK_IN | {"id": "other"})
    run.responder.advance(200)
    assert set(run.blocks) == {"2001:db8:2::5", "2001:db8:3::/64"}


def test_block_made_under_other_settings_never_reaches_the_firewall_if_these_forbid_it(start):
    run, other = start({"blocking": {"allow": [ATTACKER]}}), start()
    run.responder.advance(0)
    for go_on in lambda: run.responder.advance(1), lambda: run.see("192.0.2.7", verified=False, time=1):
        for name in ATTACKER, "203.0.113.1":
            Operator(other.store, "ann", 1).block(name, 600, "by hand", other.guards)
        go_on()
        assert run.blocks == {"203.0.113.1": 601}


@pytest.mark.parametrize("error", [SentinelError("no ip program"), PermissionError("no /proc")])
def test_guards_that_cannot_look_block_nobody_and_neither_stall_nor_stop_the_alerts(
    start, monkeypatch, error
):
    looks = []

    def blind():
        looks.append(error)
        raise error

    monkeypatch.setattr(guards, "FRESH", 600)
    run = start()
    run.guards._look = blind
    for number in range(3):
        assert run.see(f"203.0.113.{number}") == f"alert only: {error}"
    assert (run.blocks, len(looks)) == ({}, 1)


def test_cap_does_not_stay_shut_when_the_clock_is_set_back(start):
    run = start({"blocking": {"per_minute": 1}})
    run.see(time=7200)
    assert run.see("203.0.113.1", time=3600) == "blocked for 10 min"


def test_obs_nodes_take_one_verdict_a_period_and_stay_blocked_until_released(start):
    run = start(kind="obs")
    seen = []
    for period, verdict in enumerate(["suspicious", "suspicious", "trusted", "suspicious", "malicious"]):
        seen.append(run.responder.step("obs:3", Verdict(verdict), 10 * period, "drop rate"))
        run.responder.advance(10 * period)
    # The third verdict is on the period in which the node was held, and says nothing.
    assert seen == ["Suspicious", "Waiting", "Waiting", "Waiting", "Blocked"]
    run.responder.advance(1e9)
    assert run.blocks == {"obs:3": None}
    Operator(run.store, "ann", 1e9).release("obs:3", "repaired")
    run.responder.advance(1e9)
    assert run.blocks == {}
