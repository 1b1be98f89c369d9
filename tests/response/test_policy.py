import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentinel import Host, Verdict
from sentinel.response.policy import Policy
from sentinel.store.nodes import Node

TRUSTED, SUSPICIOUS, MALICIOUS = Verdict
ADDRESS = "203.0.113.9"


@pytest.fixture(scope="module")
def policy():
    return Policy(Host().settings)


def statuses(policy, name, steps):
    node, seen = Node(name), []
    for now, verdict in steps:
        node = policy.expire(node, now)
        node = policy.step(node, verdict, now, "why") if verdict else node
        seen.append(node.status)
    return " ".join(seen)


@pytest.mark.parametrize("name", [ADDRESS, "obs:3"])
@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ([MALICIOUS, TRUSTED], "Blocked Blocked"),
        ([SUSPICIOUS, SUSPICIOUS, None, TRUSTED], "Suspicious Waiting Suspicious Trusted"),
        ([SUSPICIOUS, TRUSTED, SUSPICIOUS], "Suspicious Trusted Suspicious"),
        ([SUSPICIOUS, SUSPICIOUS, SUSPICIOUS], "Suspicious Waiting Waiting"),
        ([SUSPICIOUS, SUSPICIOUS, MALICIOUS], "Suspicious Waiting Blocked"),
    ],
)
def test_addresses_and_obs_nodes_follow_the_papers_machine(policy, name, verdicts, expected):
    assert statuses(policy, name, [(10 * period, v) for period, v in enumerate(verdicts)]) == expected


def test_a_step_is_a_period_and_not_a_connection(policy):
    seen = statuses(policy, ADDRESS, [(second, SUSPICIOUS) for second in range(5, 16)])
    assert seen == "Suspicious " * 10 + "Waiting"


def test_a_quiet_period_breaks_the_row(policy):
    assert statuses(policy, ADDRESS, [(0, SUSPICIOUS), (21, SUSPICIOUS)]) == "Suspicious Suspicious"


def test_only_an_obs_block_lasts_until_released(policy):
    steps = [(0, MALICIOUS), (599, None), (600, None), (1e9, None)]
    assert statuses(policy, ADDRESS, steps) == "Blocked Blocked Trusted Trusted"
    assert statuses(policy, "obs:3", steps) == "Blocked Blocked Blocked Blocked"


def test_blocks_grow_for_a_repeat_offender_up_to_a_limit_and_are_forgotten_in_time(policy):
    node, now, lengths = Node(ADDRESS), 0, []
    for pause in [1] * 6 + [8 * 86400, 1]:
        node = policy.step(policy.expire(node, now), MALICIOUS, now, "why")
        lengths.append(node.expires_at - now)
        now = node.expires_at + pause
    assert lengths == [600, 2400, 9600, 38400, 153600, 604800, 604800, 600]


@given(st.lists(st.tuples(st.floats(0, 700), st.sampled_from([*Verdict, None])), max_size=40))
def test_address_is_never_barred_without_an_expiry_nor_by_what_may_not_be_acted_on(policy, steps):
    node, now = Node(ADDRESS), 0
    for pause, verdict in steps:
        now += pause
        before = policy.expire(node, now)
        node = policy.step(before, verdict, now, "why") if verdict else policy.suspect(before, now, "why")
        assert not node.barred or now < node.expires_at <= now + 604800
        assert verdict or (node.barred, node.strike) == (before.barred, before.strike)
