"""The edge nodes: they gather packets into bursts, and some misbehave."""

import math

import simpy

from sentinel import Verdict
from sentinel_obs.simulator.core import Core, Process
from sentinel_obs.simulator.scenario import PERIOD, Scenario
from sentinel_obs.simulator.topology import NODES

BURST_BYTES = 1500
ASSEMBLY_TIME = 1e-3
PACKET_BYTES = 64, 256, 576
MEAN_PACKET = sum(PACKET_BYTES) / len(PACKET_BYTES)

HONEST_SHARE = 0.4, 0.85
GREEDY_SHARE = 1.7, 3.0
"""A node's usual traffic, in contracts, is drawn from one of these ranges."""
STRENGTH = 0.5, 8.0
SWING = 0.15
FLOOD_SWING = 0.5
"""How far one period's traffic, or flood, may stray from the node's usual."""
MOST_MISSED = 0.04
MOST_PADDING = 0.15
"""No transmitter is perfect: up to these shares, a node's bursts miss their slot and it books too much."""


class Edge:
    def __init__(self, env: simpy.Environment, core: Core, scenario: Scenario, node: int) -> None:
        self.admitted = True
        self._env, self._core, self._scenario, self._node = env, core, scenario, node
        self._contract = scenario.load * scenario.rate * 1e9 / 8  # bytes a second
        self._others = [other for other in NODES if other != node]
        dice = scenario.dice(node)
        self._share = dice.uniform(*(GREEDY_SHARE if node in scenario.greedy else HONEST_SHARE))
        self._missed, self._padding = dice.uniform(0, MOST_MISSED), dice.uniform(0, MOST_PADDING)
        drawn = math.exp(dice.uniform(*map(math.log, STRENGTH)))
        self._strength = drawn if scenario.strength is None else scenario.strength
        self._floods = node in scenario.flooders and self._strength > 0
        self.begin(1)
        for destination in self._others:
            env.process(self._assemble(destination))
        if self._floods:
            env.process(self._flood())

    @property
    def contract_bytes(self) -> int:
        return round(self._contract * PERIOD)

    def begin(self, period: int) -> None:
        dice = self._scenario.dice(self._node, "period", period)
        offered = self._contract * self._share * dice.uniform(1 - SWING, 1 + SWING)
        self._packet_rate = offered / len(self._others) / MEAN_PACKET
        self._flood_swing = dice.uniform(1 - FLOOD_SWING, 1 + FLOOD_SWING)

    def truth(self, period: int) -> Verdict:
        if self._floods and period >= self._scenario.attack_at:
            return Verdict.MALICIOUS
        return Verdict.SUSPICIOUS if self._node in self._scenario.greedy else Verdict.TRUSTED

    def _assemble(self, destination: int) -> Process:
        """A burst leaves when the next packet would not fit, or when its first has waited long enough."""
        env, dice = self._env, self._scenario.dice(self._node, "to", destination)
        due, packet = dice.expovariate(self._packet_rate), dice.choice(PACKET_BYTES)
        while True:
            first, size = due, 0
            while due < first + ASSEMBLY_TIME and size + packet <= BURST_BYTES:
                size += packet
                due, packet = due + dice.expovariate(self._packet_rate), dice.choice(PACKET_BYTES)
            yield env.timeout(max(0, min(due, first + ASSEMBLY_TIME) - env.now))
            sent = 0 if dice.random() < self._missed else size
            if self.admitted:
                reserved = min(BURST_BYTES, round(size * (1 + self._padding)))
                self._core.send(self._node, destination, reserved, sent, env.now - first)

    def _flood(self) -> Process:
        """Headers for bursts that never come. The node's real traffic goes on, as cover."""
        dice = self._scenario.dice(self._node, "flood")
        yield self._env.timeout((self._scenario.attack_at - 1) * PERIOD)
        while True:
            rate = self._contract * self._strength * self._flood_swing / BURST_BYTES
            yield self._env.timeout(dice.expovariate(rate))
            destination = dice.choice(self._others)
            if self.admitted:
                self._core.send(self._node, destination, BURST_BYTES, 0)
