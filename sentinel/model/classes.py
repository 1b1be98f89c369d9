"""Class names, and the traits of those that sentinel knows."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import numpy.typing as npt
import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.core.findings import Traits, Verdict
from sentinel.core.rows import PAYLOAD
from sentinel.tables.names import key, quoted
from sentinel.tables.published import KDD_CLASS
from sentinel.tables.values import value_key as class_key

__all__ = ["class_key", "encode", "traits_of", "trusted_codes", "verdict_of", "verdicts_for"]

MAX_CLASSES = 200
_ATTACK, _SCAN = Traits(Verdict.MALICIOUS), Traits(Verdict.MALICIOUS, blames="sender")
_KDD_FAMILIES = {"probe": _SCAN, "dos": Traits(Verdict.MALICIOUS, bystanders=True)}
_PUBLISHED_SCANS = (
    *("PortScan", "Reconnaissance"),  # CIC-IDS2017, UNSW-NB15
    *(
        "Recon-HostDiscovery",
        "Recon-OSScan",
        "Recon-PingSweep",
        "Recon-PortScan",
        "VulnerabilityScan",
    ),  # CICIoT
)
_BUILT_IN = {
    **{name: _KDD_FAMILIES.get(family, _ATTACK) for name, family in KDD_CLASS.items()},
    **dict.fromkeys(("scan", "sweep"), _SCAN),
    **dict.fromkeys(_PUBLISHED_SCANS, Traits(blames="sender")),
    # A lone ping to a busy target looks like one of its crowd.
    "flood": Traits(Verdict.MALICIOUS, bystanders=True, least_packets=100),
    **dict.fromkeys(("guess", "slow-http"), Traits(Verdict.MALICIOUS, bystanders=True, needs=(PAYLOAD,))),
    **dict.fromkeys(("attack", "anomaly", "malicious", "NB", "Block"), _ATTACK),
    **dict.fromkeys(("suspicious", "P NB", "NB-No Block", "NB-Wait"), Traits(Verdict.SUSPICIOUS)),
    **dict.fromkeys(("normal", "benign", "trusted", "B", "No Block"), Traits(Verdict.TRUSTED)),
}
_BY_KEY = {key(name): traits for name, traits in _BUILT_IN.items()}


def traits_of(name: str) -> Traits:
    """A known class's traits, or else the defaults. Names match whole, in any case and punctuation."""
    return _BY_KEY.get(key(name)) or Traits()


def verdict_of(name: str) -> Verdict | None:
    """The built-in verdict of a class, if it has one."""
    return traits_of(name).verdict


def verdicts_for(classes: Sequence[str], chosen: Mapping[str, str]) -> dict[str, Verdict | None]:
    """Each class's verdict: the user's choice, or else the built-in one."""
    verdicts = {name: verdict_of(name) for name in classes}
    spelling = {class_key(name): name for name in classes}
    for name, verdict in chosen.items():
        if class_key(name) not in spelling:
            raise SentinelError(f'There is no class "{name}" to give a verdict. There are {quoted(classes)}.')
        try:
            verdicts[spelling[class_key(name)]] = Verdict(verdict.strip().lower())
        except ValueError:
            raise SentinelError(f'"{verdict}" is not a verdict. Choose from {quoted(Verdict)}.') from None
    return verdicts


def trusted_codes(verdicts: Mapping[str, Verdict | None]) -> tuple[int, ...]:
    return tuple(code for code, verdict in enumerate(verdicts.values()) if verdict == Verdict.TRUSTED)


def encode(
    labels: npt.NDArray[np.object_], known: Sequence[str] = ()
) -> tuple[list[str], npt.NDArray[np.intp]]:
    """The classes, `known` first, and each row's index among them, or -1.

    Spellings that differ only in case or a final dot are one class, which keeps the commonest.
    """
    codes, spellings = pd.factorize(labels)
    if len(spellings) > MAX_CLASSES:
        raise SentinelError(
            f"The labels have {len(spellings):,} different values, and a model can have {MAX_CLASSES} "
            "classes. Name the column of classes with --label-column."
        )
    counts = Counter(dict(zip(spellings, np.bincount(codes[codes >= 0]), strict=True)))
    names = {class_key(name): name for name in known}
    for spelling, _ in counts.most_common():
        names.setdefault(class_key(spelling), spelling)
    classes = [*known, *sorted(list(names.values())[len(known) :], key=class_key)]
    index = {class_key(name): position for position, name in enumerate(classes)}
    return classes, np.array([*(index[class_key(spelling)] for spelling in spellings), -1])[codes]
