"""The core switches: one-way reservation by JET, with wavelength conversion and no optical buffers."""

from collections import defaultdict
from collections.abc import Generator, Iterable
from dataclasses import dataclass

import simpy

from sentinel_obs.simulator.topology import Hop, routes

DATA_CHANNELS = 2
PROPAGATION = 1e-6
PROCESSING = 2e-6
"""Seconds that a switch takes over a header."""
HEADER_BYTES = 64
SLACK = 4
"""The offset leaves time for so many other headers to be ahead in a queue."""

Process = Generator[simpy.Event, None, None]


@dataclass
class Counters:
    """What the switches count for one edge node in one period."""

    headers: int = 0
    bursts: int = 0
    bursts_lost: int = 0
    reserved_bytes: int = 0
    sent_bytes: int = 0
    total_delay: float = 0.0


class Link:
    """One direction of a fibre: a channel for headers, and channels for bursts."""

    def __init__(self, channels: int) -> None:
        self.headers_until = 0.0
        self._booked: list[list[tuple[float, float]]] = [[] for _ in range(channels)]

    def reserve(self, now: float, start: float, end: float) -> bool:
        """Book just the burst's own time, on the first channel with a gap for it."""
        for booked in self._booked:
            booked[:] = [slot for slot in booked if slot[1] > now]
            if all(until <= start or end <= since for since, until in booked):
                booked.append((start, end))
                return True
        return False


class Core:
    def __init__(
        self, env: simpy.Environment, links: Iterable[Hop], rate: float, channels: int = DATA_CHANNELS
    ) -> None:
        """`rate` is each channel's, in bits a second."""
        self.counters: defaultdict[int, Counters] = defaultdict(Counters)
        self._env, self._byte_time = env, 8 / rate
        fibres: defaultdict[Hop, Link] = defaultdict(lambda: Link(channels))
        self._routes = {ends: [fibres[hop] for hop in hops] for ends, hops in routes(links).items()}

    def send(self, source: int, destination: int, reserved: int, sent: int, waited: float = 0.0) -> None:
        """A header for `reserved` bytes, and one offset later a burst of `sent` bytes, unless that is 0."""
        counters = self.counters[source]
        counters.headers += 1
        counters.reserved_bytes += reserved
        counters.bursts += sent > 0
        counters.sent_bytes += sent
        self._env.process(self._header(source, self._routes[source, destination], reserved, sent, waited))

    def _header(self, source: int, route: list[Link], reserved: int, sent: int, waited: float) -> Process:
        env, born = self._env, self._env.now
        header_time, length = HEADER_BYTES * self._byte_time, reserved * self._byte_time
        arrival = born + len(route) * (PROCESSING + header_time) + SLACK * header_time
        for link in route:
            ready = env.now + PROCESSING
            # Nothing tells the switches before this one, so what they have booked stays booked.
            if ready > arrival or not link.reserve(env.now, arrival, arrival + length):
                self.counters[source].bursts_lost += sent > 0
                return
            link.headers_until = max(ready, link.headers_until) + header_time
            arrival += PROPAGATION
            if link is not route[-1]:
                yield env.timeout(link.headers_until + PROPAGATION - env.now)
        if sent:
            self.counters[source].total_delay += waited + arrival + sent * self._byte_time - born
