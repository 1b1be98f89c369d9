"""Runs a scenario, with or without sentinel in the loop."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd
import simpy

from sentinel import Status
from sentinel_obs.simulator.core import Core, Counters
from sentinel_obs.simulator.edge import Edge
from sentinel_obs.simulator.scenario import PERIOD, Scenario
from sentinel_obs.simulator.topology import NODES, NSFNET

if TYPE_CHECKING:
    from collections.abc import Callable, Collection

    from sentinel import ClosedLoop

UNLABELLED = "unknown"


@dataclass(frozen=True)
class Run:
    scenario: Scenario
    telemetry: pd.DataFrame
    """A row for each node and period, with its true `label`."""
    statuses: pd.DataFrame
    """Each node's (columns) status at the end of each period (rows). Empty without sentinel."""

    def honest_loss(self, first: int = 1, last: int | None = None) -> float:
        """The share of honest nodes' bursts that were lost in these periods, or NaN if there are none."""
        rows = self.telemetry
        chosen = rows["node"].isin(self.scenario.honest) & rows["period"].between(first, last or len(rows))
        lost, bursts = rows.loc[chosen, ["bursts_lost", "bursts"]].sum()
        return float(lost / bursts) if bursts else float("nan")

    def periods_in(self, status: Status) -> dict[int, list[int]]:
        """For each node that ever had the status, the periods that ended with it."""
        has = self.statuses.eq(status)
        return {int(node): list(has.index[has[node]]) for node in has.columns[has.any()]}


def run(scenario: Scenario, loop: ClosedLoop | None = None, leaving: Collection[int] = ()) -> Run:
    """The `leaving` nodes fall silent when the flood is due."""
    env = simpy.Environment()
    core = Core(env, NSFNET, scenario.rate * 1e9)
    edges = {node: Edge(env, core, scenario, node) for node in NODES}
    rows, statuses = [], {}
    for period in range(1, scenario.periods + 1):
        for node, edge in edges.items():
            edge.begin(period)
            edge.admitted &= not (node in leaving and period >= scenario.attack_at)
        env.run(until=period * PERIOD)
        report = [
            _row(period, node, edge, core.counters.pop(node, Counters())) for node, edge in edges.items()
        ]
        rows += report
        if loop:
            decided = loop.decide(pd.DataFrame(report).drop(columns="label"))
            statuses[period] = {node: decided[str(node)] for node in NODES}
            for node, status in statuses[period].items():
                edges[node].admitted = status not in (Status.WAITING, Status.BLOCKED)
    return Run(scenario, pd.DataFrame(rows), pd.DataFrame.from_dict(statuses, orient="index"))


def _row(period: int, node: int, edge: Edge, counters: Counters) -> dict[str, object]:
    return {
        "period": period,
        "node": node,
        **asdict(counters),
        "total_delay": round(counters.total_delay, 7),
        "contract_bytes": edge.contract_bytes,
        "label": edge.truth(period).value if counters.headers else UNLABELLED,
    }


@dataclass(frozen=True)
class Trial:
    """The same traffic, four times."""

    undefended: Run
    defended: Run
    calm: Run
    """Without the flood. sentinel runs here too, so that holding greedy nodes does not flatter it."""
    vacated: Run
    """Also without the flooders' real traffic, which a block stops too. No defence can do better."""

    @classmethod
    def of(cls, scenario: Scenario, new_loop: Callable[[], ClosedLoop]) -> Trial:
        def guarded(scenario: Scenario, leaving: Collection[int] = ()) -> Run:
            with new_loop() as loop:
                return run(scenario, loop, leaving)

        defended, calm = guarded(scenario), replace(scenario, strength=0)
        return cls(run(scenario), defended, guarded(calm), guarded(calm, scenario.flooders))

    @property
    def settled(self) -> int:
        """The first period in which every flooder is blocked, or the flood's first if one never is."""
        scenario, blocked = self.defended.scenario, self.defended.periods_in(Status.BLOCKED)
        if scenario.flooders and all(node in blocked for node in scenario.flooders):
            return max(blocked[node][0] for node in scenario.flooders) + 1
        return min(scenario.attack_at, scenario.periods)


def keep_labels(telemetry: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """The telemetry with `count` labels left, drawn at random and evenly from the classes."""
    labels = telemetry["label"]
    drawn = labels[labels != UNLABELLED].sample(frac=1, random_state=seed)
    kept = drawn.groupby(drawn).cumcount().sort_values(kind="stable").index[:count]
    return telemetry.assign(label=labels.where(labels.index.isin(kept), UNLABELLED))
