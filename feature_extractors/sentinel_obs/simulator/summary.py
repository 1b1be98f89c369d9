"""What a run came to, as data and in words."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from sentinel import Status
from sentinel_obs.simulator.run import Run, Trial


def summarise(result: Run | Trial) -> dict[str, Any]:
    scenario = (result if isinstance(result, Run) else result.defended).scenario
    summary: dict[str, Any] = {
        "flooders": scenario.flooders,
        "greedy": scenario.greedy,
        "attack_at": scenario.attack_at,
    }
    if isinstance(result, Run):
        return summary | {"honest_loss": {"whole_run": _loss(result, 1)}}
    runs = {
        "without_sentinel": result.undefended,
        "with_sentinel": result.defended,
        "no_flood": result.calm,
        "no_flooders": result.vacated,
    }
    return summary | {
        "blocked": {node: when[0] for node, when in result.defended.periods_in(Status.BLOCKED).items()},
        "held": result.defended.periods_in(Status.WAITING),
        "loss_from": result.settled,
        "honest_loss": {name: _loss(run, result.settled) for name, run in runs.items()},
    }


def sentences(summary: dict[str, Any]) -> Iterator[str]:
    flooders, greedy = summary["flooders"], summary["greedy"]
    start = f", from period {summary['attack_at']}" if flooders else ""
    yield f"Flooders: {_listed(flooders)}{start}. Greedy: {_listed(greedy)}."
    if "blocked" in summary:
        roles = dict.fromkeys(flooders, "flooder") | dict.fromkeys(greedy, "greedy")
        for node, period in summary["blocked"].items():
            yield f"Node {node} ({roles.get(node, 'honest')}) was blocked at the end of period {period}."
        for node in sorted(set(flooders) - summary["blocked"].keys()):
            yield f"Node {node} (flooder) was never blocked."
        for node, periods in summary["held"].items():
            yield f"Node {node} ({roles.get(node, 'honest')}) was held for {len(periods)} of the periods."
    losses = [
        f"{loss:.1%} ({name.replace('_', ' ')})"
        for name, loss in summary["honest_loss"].items()
        if loss is not None
    ]
    if losses:
        yield f"Honest nodes' burst loss from period {summary.get('loss_from', 1)}: {_listed(losses)}."


def _loss(run: Run, first: int) -> float | None:
    loss = run.honest_loss(first)
    return None if math.isnan(loss) else round(loss, 5)


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items)) or "none"
