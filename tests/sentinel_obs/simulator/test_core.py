import pytest
import simpy

from benchmarks.obs import erlang_b, link_loss
from sentinel_obs.simulator.core import Core, Link
from sentinel_obs.simulator.topology import NODES, NSFNET, routes


def test_erlang_b_gives_the_textbook_values():
    assert (erlang_b(1, 2), erlang_b(2, 4)) == pytest.approx((1 / 5, 2 / 21))


@pytest.mark.parametrize(("load", "channels"), [(0.25, 2), (1, 2), (4, 2), (2, 4)])
def test_loss_on_one_link_agrees_with_erlang_b(load, channels):
    loss, error = link_loss(load, channels, bursts=30_000)
    assert error < 0.005
    assert abs(loss - erlang_b(load, channels)) < 3 * error


def test_a_channel_is_free_until_the_booked_burst_is_due():
    link = Link(channels=1)
    assert [link.reserve(0, *slot) for slot in [(10, 20), (2, 10), (19, 25), (20, 25)]] == [
        True,
        True,
        False,
        True,
    ]


def test_headers_without_bursts_take_the_channels_from_real_ones():
    env = simpy.Environment()
    core = Core(env, [(1, 2)], 1e9)
    for sent in 0, 0, 1500:
        core.send(1, 2, 1500, sent)
    env.run()
    assert (core.counters[1].headers, core.counters[1].bursts, core.counters[1].bursts_lost) == (3, 1, 1)


def test_a_burst_waits_for_its_offset_and_then_crosses_at_the_speed_of_light():
    env = simpy.Environment()
    core = Core(env, [(1, 2), (2, 3)], 1e9)
    core.send(1, 3, 1500, 1500)
    env.run()
    offset, propagation, length = 2 * (2 + 0.512) + 4 * 0.512, 2, 12
    assert core.counters[1].total_delay == pytest.approx((offset + propagation + length) * 1e-6)


def test_nsfnet_joins_every_pair_in_at_most_three_hops():
    found = routes(NSFNET)
    assert (len(NODES), len(set(NSFNET)), len(found)) == (14, 21, 14 * 13)
    assert max(map(len, found.values())) == 3
