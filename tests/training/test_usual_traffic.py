"""A model trained on a capture with no labels, and traffic that is new to it."""

import random

import pytest

import sentinel
from sentinel.testing import Capture

RESOLVER, WEB, STRANGER = "192.0.2.2", "198.51.100.1", "192.0.2.78"


def office(seed):
    chance, capture = random.Random(seed), Capture()
    for _ in range(600):
        desk, at = f"192.0.2.{chance.randint(20, 50)}", chance.uniform(0, 300)
        capture.udp(desk, RESOLVER, 53, at=at).send(chance.randint(28, 60)).reply(chance.randint(60, 300))
        page = capture.tcp(desk, WEB, 443, at=at).handshake()
        page.send(chance.randint(200, 900)).reply(chance.randint(100, 5000)).close()
    return capture


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("usual")
    sentinel.train(office(0).write(folder / "office.pcap"), baseline=False).save(folder / "office.model")
    return sentinel.Model.load(folder / "office.model")


def incidents(capture, model):
    return sentinel.analyze(capture.write("new.pcap"), model=model).incidents


def test_like_traffic_raises_nothing(model):
    assert incidents(office(1), model) == []


def test_long_queries_are_unlike_your_traffic_and_are_set_beside_the_usual_ones(model):
    capture = office(1)
    for number in range(40):
        capture.udp(STRANGER, RESOLVER, 53, at=5 * number).send(900).reply(100)
    (found,) = incidents(capture, model)
    assert (found.label, found.node, found.blockable) == ("unlike your traffic", STRANGER, False)
    (reason,) = found.reasons[1:]
    assert reason.startswith("src_bytes is 900 (usually ")
    assert 28 <= float(reason.split()[-1].rstrip(")")) <= 60


def test_a_flood_makes_none_of_the_servers_clients_novel(model):
    capture = office(1)
    for number in range(12_000):
        capture.tcp(f"198.18.{number // 250}.{number % 250}", WEB, 443, at=100 + number / 200).syn()
    assert [(found.label, found.node) for found in incidents(capture, model)] == [("flood", None)]
