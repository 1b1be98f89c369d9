"""The traits of every class that a run can meet: the model's, the detectors' and novelty."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from sentinel.core.findings import Traits, Verdict
from sentinel.host.contracts import Detector
from sentinel.host.host import Host
from sentinel.model.classes import traits_of

if TYPE_CHECKING:
    from sentinel.model.model import Model

NOVEL = "unlike your traffic"
_NOVELTY = Traits(Verdict.SUSPICIOUS, bystanders=True, least_packets=float("inf"))


def declared_traits(host: Host) -> Callable[[str], Traits]:
    """Looks up a class. What a detector declares comes before what is built in."""
    declared = {NOVEL: _NOVELTY}
    for kind in host.classes(Detector).values():
        declared |= kind.traits
    return functools.lru_cache(1024)(lambda label: declared.get(label) or traits_of(label))


def cannot_show(host: Host, model: Model, lacking: Collection[str]) -> list[str]:
    """The model's and the detectors' classes that a source without the `lacking` fields cannot show."""
    traits = declared_traits(host)
    needs = [(name, traits(name).needs) for name in model.classes if model.verdicts[name] != Verdict.TRUSTED]
    for kind in host.classes(Detector).values():
        needs += [(name, (*item.needs, *(kind.needs or ()))) for name, item in kind.traits.items()]
    return sorted({name for name, fields in needs if any(field in lacking for field in fields)})
