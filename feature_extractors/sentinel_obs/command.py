"""`sentinel simulate`"""

import json
import math
import random
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import sentinel
from sentinel import SentinelError
from sentinel_obs.simulator.scenario import Scenario
from sentinel_obs.simulator.topology import NODES

PLOT = Path("burst-loss.png")


def simulate(
    output: Annotated[
        Path, Option("--output", "-o", help="Write the telemetry here: .csv or .parquet, or - for stdout.")
    ] = Path("telemetry.csv"),
    model: Annotated[
        Path | None, Option(help="Close the loop: this model's decisions act on the nodes.")
    ] = None,
    plot: Annotated[
        Path | None,
        Option(help=f"With --model, the plot of honest loss: .png, .svg or .pdf. Default: {PLOT}."),
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed repeats a run exactly.")] = 0,
    periods: Annotated[int, Option(min=1, max=10_000, help="Periods of 10 s.")] = Scenario.periods,
    load: Annotated[
        float, Option(min=0.01, max=2, help="Each node's contract, in channels. 1 congests the network.")
    ] = Scenario.load,
    rate: Annotated[float, Option(min=0.1, max=1, help="Gbit/s on each channel.")] = Scenario.rate,
    flooders: Annotated[
        str | None, Option(metavar="NODES", help="Such as 3,9, or none. Default: two, chosen by the seed.")
    ] = None,
    greedy: Annotated[
        str | None, Option(metavar="NODES", help="Nodes that send past their contract. Default: one.")
    ] = None,
    strength: Annotated[
        float | None,
        Option(
            min=0, max=50, help="What empty headers reserve, in contracts. Default: 0.5 to 8, by the seed."
        ),
    ] = None,
    attack_at: Annotated[
        int | None, Option(min=1, help="The flood's first period. Default: after a third of the run.")
    ] = None,
    keep_labels: Annotated[
        int | None, Option(min=0, metavar="N", help='Label only N rows, and write "unknown" in the others.')
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Simulate an optical burst switching network under BHP flooding, and write its labelled telemetry."""
    if plot and not model:
        raise SentinelError("The plot compares runs with and without sentinel. Add --model.")
    plot = model and (plot or PLOT)
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise SentinelError(f"Cannot draw {plot}. Name the file .png, .svg or .pdf.")
    if math.isnan(load + rate + (strength or 0)):
        raise SentinelError("--load, --rate and --strength must be numbers.")
    sentinel.refuse_overwrite([output, plot], [model])
    start = attack_at or periods // 3 + 1
    scenario = Scenario(seed, periods, load, rate, *_place(flooders, greedy, seed), strength, start)

    from sentinel_obs.simulator import run, summary

    with sentinel.row_writer(output) as write:
        result: run.Run | run.Trial
        if model and plot:
            from sentinel_obs.simulator.plot import plot as draw

            host = sentinel.Host()
            result = run.Trial.of(scenario, lambda: sentinel.ClosedLoop(model, host))
            draw(result, plot)
            telemetry = result.defended.telemetry
        else:
            result = run.run(scenario)
            telemetry = result.telemetry
        write(telemetry if keep_labels is None else run.keep_labels(telemetry, keep_labels, seed))
    facts = summary.summarise(result)
    text = json.dumps(facts, indent=2) if as_json else "\n".join(summary.sentences(facts))
    piped = output == Path("-")
    print(text, file=sys.stderr if piped else sys.stdout)
    if written := [str(path) for path in (None if piped else output, plot) if path]:
        print(f"Wrote {' and '.join(written)}.", file=sys.stderr)


def _place(flooders: str | None, greedy: str | None, seed: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    named = _nodes(flooders, "--flooders"), _nodes(greedy, "--greedy")
    free = [node for node in NODES if node not in (*named[0], *named[1])]
    random.Random(seed).shuffle(free)
    return (
        tuple(sorted(free[:2])) if flooders is None else named[0],
        tuple(free[-1:]) if greedy is None else named[1],
    )


def _nodes(text: str | None, option: str) -> tuple[int, ...]:
    if text is None or text.strip().lower() in ("none", "0"):
        return ()
    try:
        return tuple(map(int, text.replace(",", " ").split()))
    except ValueError:
        raise SentinelError(
            f'{option} takes node numbers such as 3,9, or "none", and not {text!r}.'
        ) from None
