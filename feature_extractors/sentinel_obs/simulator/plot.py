"""Honest nodes' burst loss over time, with and without sentinel."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from sentinel import Status, atomic_output
from sentinel_obs.simulator.run import Trial


def plot(trial: Trial, path: Path) -> None:
    scenario = trial.defended.scenario
    periods = range(1, scenario.periods + 1)
    figure = Figure(figsize=(8, 4.2), dpi=130, layout="constrained")
    axes = figure.subplots()
    for run, label, colour, width in (
        (trial.calm, "No flood, with sentinel", "#b8b8b8", 5),
        (trial.undefended, "Flood, without sentinel", "#d55e00", 1.8),
        (trial.defended, "Flood, with sentinel", "#0072b2", 1.8),
    ):
        losses = [run.honest_loss(period, period) for period in periods]
        axes.plot(periods, losses, label=label, color=colour, linewidth=width)
    blocks = {node: when[0] for node, when in trial.defended.periods_in(Status.BLOCKED).items()}
    for period in sorted(set(blocks.values())):
        nodes = ", ".join(str(node) for node, when in blocks.items() if when == period)
        loss = trial.defended.honest_loss(period, period)
        axes.plot(
            period, loss, "X", markersize=9, markeredgecolor="white", label=f"Blocked: {nodes}", color="black"
        )
    axes.set(xlabel="Period", ylabel="Bursts lost", ylim=(0, None))
    axes.set_title(f"Honest nodes' burst loss (load {scenario.load:g}, seed {scenario.seed})", loc="left")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    with atomic_output(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower())
