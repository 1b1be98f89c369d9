"""The options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from sentinel.core.errors import SentinelError

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
LabelsPath = Annotated[Path | None, typer.Option("--labels", help="A labels file.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same result.")]
Verdicts = Annotated[
    list[str] | None,
    typer.Option("--verdict", metavar="CLASS=VERDICT", help="trusted, suspicious or malicious, for a class."),
]


def pairs(items: list[str] | None, flag: str) -> dict[str, str]:
    """From NAME=VALUE. The name may hold "=" too, as the class "<=50K" does."""
    result = {}
    for item in items or ():
        name, _, value = item.rpartition("=")
        if not name:
            raise SentinelError(f'{flag} takes NAME=VALUE, not "{item}".')
        result[name.strip()] = value.strip()
    return result


def learner_settings(items: list[str] | None) -> dict[str, Any]:
    """From `--set`. A value is JSON, a list with commas, or text."""
    return {name: _value(text) for name, text in pairs(items, "--set").items()}


def figure(metric: str, value: float | None) -> str:
    """Rates as percentages and scores as fractions, as the papers print them."""
    if value is None:
        return "-"
    return f"{value:.2%}" if metric == "accuracy" or metric.endswith("_rate") else f"{value:.3f}"


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return [_value(item.strip()) for item in text.split(",") if item.strip()] if "," in text else text
