"""Cuts an archive into stretches of time that workers can do apart."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sentinel.capture.sources import read_capture
from sentinel.capture.stream import decoded
from sentinel.core.errors import SentinelError


@dataclass
class Survey:
    path: Path
    first: float = math.inf
    last: float = -math.inf
    counts: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class Part:
    """The connections that begin from `start` to before `stop`."""

    number: int
    start: float
    stop: float
    files: tuple[Path, ...]
    """Enough earlier ones to fill the windows, and all later ones, to follow connections to their ends."""


def survey(path: Path, bpf: str | None) -> Survey:
    """Read one file through: when it is from, what is skipped in it, and whether it is sound."""
    result = Survey(path)
    try:
        source = read_capture(path, warn=result.warnings.append)
        for frames, _ in decoded(source, result.counts, bpf, tshark=True):
            if len(times := frames.index["ts"]):
                result.first = min(result.first, int(times.min()) / 1e9)
                result.last = max(result.last, int(times.max()) / 1e9)
    except SentinelError as error:
        result.error = str(error)
    return result


def cut(files: Sequence[Survey], warm_up: float, wanted: int) -> list[Part]:
    """About `wanted` parts, each beginning with a file, and none shorter than the time read twice for it."""
    files = sorted((file for file in files if file.first <= file.last), key=lambda file: file.first)
    if not files:
        return []
    width = max(warm_up, (max(file.last for file in files) - files[0].first) / wanted)
    borders = [files[0].first]
    for file in files:
        if file.first - borders[-1] >= width:
            borders.append(file.first)
    return [
        Part(number, start, stop, tuple(file.path for file in files if file.last >= start - warm_up))
        for number, (start, stop) in enumerate(
            zip([-math.inf, *borders[1:]], [*borders[1:], math.inf], strict=True)
        )
    ]
