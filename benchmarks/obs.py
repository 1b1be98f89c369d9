"""The OBS figures. Run from the project's root:

python -m benchmarks.obs erlang     loss on one link, beside Erlang B
python -m benchmarks.obs loop       MST on 30 labels of one run, then the closed loop on 20 others
"""

import argparse
import math
import random
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import simpy

import sentinel
from sentinel import Status
from sentinel_obs.simulator.core import Core, Counters, Process
from sentinel_obs.simulator.run import Trial, keep_labels, run
from sentinel_obs.simulator.scenario import Scenario
from sentinel_obs.simulator.topology import NODES

LOADS = 0.1, 0.25, 0.4, 0.8, 1.3
RATES = 0.1, 0.4, 0.7, 1.0


def erlang_b(load: float, channels: int) -> float:
    terms = [load**busy / math.factorial(busy) for busy in range(channels + 1)]
    return terms[-1] / sum(terms)


def link_loss(load: float, channels: int, bursts: int, seed: int = 0) -> tuple[float, float]:
    """One link's loss of Poisson bursts of 500 to 1,500 bytes, and its standard error over 20 batches."""
    env, dice, rate = simpy.Environment(), random.Random(seed), 1e9
    core = Core(env, [(1, 2)], rate, channels)
    per_second = load * rate / 8 / 1000

    def source() -> Process:
        while True:
            yield env.timeout(dice.expovariate(per_second))
            size = dice.randint(500, 1500)
            core.send(1, 2, size, size)

    env.process(source())
    losses = []
    for batch in range(1, 21):
        env.run(until=batch * bursts / 20 / per_second)
        counted = core.counters.pop(1, Counters())
        losses.append(counted.bursts_lost / counted.bursts)
    return statistics.mean(losses), statistics.stdev(losses) / math.sqrt(len(losses))


def trained(seed: int, labels: int = 30) -> sentinel.Model:
    """MST on one run at the default load and rate, with two flooders and one greedy node."""
    *flooders, greedy = random.Random(seed).sample(NODES, 3)
    telemetry = run(Scenario(seed, flooders=tuple(flooders), greedy=(greedy,))).telemetry
    return sentinel.train(keep_labels(telemetry, labels, seed), learner="mst", seed=seed, baseline=False)


def scenarios(seed: int, count: int, periods: int) -> Iterator[Scenario]:
    """Twenty of them hold every pair of load and rate. Each has 1 to 3 flooders and 0 to 3 greedy nodes."""
    dice = random.Random(f"scenarios {seed}")
    for number in range(count):
        nodes = dice.sample(NODES, 6)
        yield Scenario(
            seed=1000 * (seed + 1) + number,
            periods=periods,
            load=LOADS[number % len(LOADS)],
            rate=RATES[number % len(RATES)],
            flooders=tuple(nodes[: dice.randint(1, 3)]),
            greedy=tuple(nodes[3 : 3 + dice.randint(0, 3)]),
            attack_at=dice.randint(2, periods // 2),
        )


@dataclass(frozen=True)
class Outcome:
    periods_to_block: list[float]
    honest_blocked: int
    honest_held: int
    greedy_blocked: int
    greedy_held: int
    losses: tuple[float, ...]
    """After the last block: undefended, defended, without the flood, and without the flooders."""

    @property
    def passed(self) -> bool:
        _, defended, calm, vacated = self.losses
        recovered = defended <= 1.1 * calm and abs(defended - vacated) <= 0.1 * vacated
        return max(self.periods_to_block) <= 3 and not self.honest_blocked and recovered


def outcome(scenario: Scenario, model: sentinel.Model, host: sentinel.Host) -> Outcome:
    trial = Trial.of(scenario, lambda: sentinel.ClosedLoop(model, host))
    blocked, held = (trial.defended.periods_in(status) for status in (Status.BLOCKED, Status.WAITING))
    runs = trial.undefended, trial.defended, trial.calm, trial.vacated
    return Outcome(
        [blocked.get(node, [math.inf])[0] - scenario.attack_at + 1 for node in scenario.flooders],
        *(
            sum(node in found for node in nodes)
            for nodes in (scenario.honest, scenario.greedy)
            for found in (blocked, held)
        ),
        tuple(item.honest_loss(trial.settled) for item in runs),
    )


def show_erlang(bursts: int) -> None:
    print("Channels  Erlangs  Erlang B  Simulated  Standard error")
    for channels, load in (2, 0.25), (2, 1), (2, 4), (1, 0.5), (4, 2):
        loss, error = link_loss(load, channels, bursts)
        print(f"{channels:8} {load:8g} {erlang_b(load, channels):9.4f} {loss:10.4f} {error:15.4f}")


def show_loop(seed: int, runs: int, periods: int, labels: int) -> bool:
    model, host = trained(seed, labels), sentinel.Host()
    outcomes, waits, greedy = [], Counter[float](), 0
    print("Load  Gbit/s  Greedy  Periods to block  Honest loss: undefended, defended, no flood, no flooders")
    for scenario in scenarios(seed, runs, periods):
        outcomes.append(result := outcome(scenario, model, host))
        waits.update(result.periods_to_block)
        greedy += len(scenario.greedy)
        print(
            f"{scenario.load:4} {scenario.rate:7} {len(scenario.greedy):7}  {result.periods_to_block!s:16}",
            *(f"{loss:7.2%}" for loss in result.losses),
            "" if result.passed else "FAILED",
            flush=True,
        )
    print(f"Runs passed: {sum(item.passed for item in outcomes)} of {runs}")
    print("Flooders, by periods to block:", dict(sorted(waits.items())))
    for name in "honest_blocked", "honest_held", "greedy_blocked", "greedy_held":
        print(f"{name.replace('_', ' ').capitalize()}: {sum(getattr(item, name) for item in outcomes)}")
    print(f"Greedy in all: {greedy}")
    return all(item.passed for item in outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("figure", choices=["erlang", "loop"])
    for name, default in ("seed", 0), ("runs", 20), ("periods", 16), ("labels", 30), ("bursts", 200_000):
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    if args.figure == "erlang":
        show_erlang(args.bursts)
    elif not show_loop(args.seed, args.runs, args.periods, args.labels):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
