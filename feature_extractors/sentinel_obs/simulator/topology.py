"""NSFNET, and the shortest routes through a network."""

from collections import defaultdict, deque
from collections.abc import Iterable

Hop = tuple[int, int]

NODES = range(1, 15)
NSFNET = (
    *((1, 2), (1, 3), (1, 8), (2, 3), (2, 4), (3, 6), (4, 5), (4, 11), (5, 6), (5, 7), (6, 10)),
    *((6, 14), (7, 8), (8, 9), (9, 10), (9, 12), (9, 13), (11, 12), (11, 13), (12, 14), (13, 14)),
)


def routes(links: Iterable[Hop]) -> dict[tuple[int, int], tuple[Hop, ...]]:
    """For each source and destination, a route of the fewest hops. Links carry traffic both ways."""
    neighbours = defaultdict(list)
    for one, other in links:
        neighbours[one].append(other)
        neighbours[other].append(one)
    found = {}
    for source in neighbours:
        reached: dict[int, tuple[Hop, ...]] = {source: ()}
        queue = deque([source])
        while queue:
            here = queue.popleft()
            for there in neighbours[here]:
                if there not in reached:
                    reached[there] = found[source, there] = (*reached[here], (here, there))
                    queue.append(there)
    return found
