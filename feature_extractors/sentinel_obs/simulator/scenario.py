"""What a run is made of."""

import random
from dataclasses import dataclass

from sentinel import SentinelError
from sentinel_obs.simulator.topology import NODES

PERIOD = 0.01
"""The network time that stands for one period of 10 s."""


@dataclass(frozen=True)
class Scenario:
    seed: int = 0
    periods: int = 30
    load: float = 0.4
    """What each node's contract allows, in channels' worth."""
    rate: float = 1.0
    """Gbit/s on each channel."""
    flooders: tuple[int, ...] = ()
    greedy: tuple[int, ...] = ()
    strength: float | None = None
    """What a flooder's empty headers reserve, in contracts. None: each draws its own."""
    attack_at: int = 11
    """The first period of the flood."""

    def __post_init__(self) -> None:
        rogues = [*self.flooders, *self.greedy]
        if strangers := [node for node in rogues if node not in NODES]:
            raise SentinelError(f"There is no node {strangers[0]}. NSFNET's are 1 to {len(NODES)}.")
        if len(set(rogues)) < len(rogues):
            raise SentinelError("A node is named twice. Each is a flooder, greedy or honest.")
        if len(rogues) == len(NODES):
            raise SentinelError("No honest node is left. Choose fewer flooders or greedy nodes.")
        if self.flooders and self.attack_at > self.periods:
            raise SentinelError(f"The flood would start after period {self.periods}, which is the last.")

    @property
    def honest(self) -> list[int]:
        return [node for node in NODES if node not in (*self.flooders, *self.greedy)]

    def dice(self, *purpose: object) -> random.Random:
        """Each purpose has its own stream, so that blocking one node changes no other's traffic."""
        return random.Random(repr((self.seed, *purpose)))
