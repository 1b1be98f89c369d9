"""Lengths of time as people type them."""

import re

import typer

UNITS = {
    1: ("", "s", "sec", "second"),
    60: ("m", "min", "minute"),
    3600: ("h", "hr", "hour"),
    86400: ("d", "day"),
    7 * 86400: ("w", "week"),
}
_SECONDS = {name + plural: size for size, names in UNITS.items() for name in names for plural in {"", "s"}}
del _SECONDS["ms"]
_PART = r"(\d+(?:\.\d+)?)\s*([a-z]*)\s*"


def duration(text: str) -> float:
    """Seconds, from `90`, `10m`, `2 hours` or `1h30m`."""
    typed = text.strip().lower()
    parts = re.findall(_PART, typed)
    if re.sub(_PART, "", typed) or not parts or any(unit not in _SECONDS for _, unit in parts):
        raise typer.BadParameter(f"{text!r} is not a length of time. Write it like 90s, 10m, 2h or 7d.")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    if not 1 <= seconds <= 365 * 86400:
        raise typer.BadParameter("it must be between a second and a year.")
    return seconds
