"""The network settings, applied to rows and incidents."""

from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from sentinel.host.settings.analysis import NetworkSettings, Range
from sentinel.tables.names import key


def suppressed(rows: pd.DataFrame, labels: Any, network: NetworkSettings) -> npt.NDArray[np.bool_]:
    """The rows that a suppression covers. Without `labels`, one that names a class covers none."""
    result = np.zeros(len(rows), bool)
    ends = ("sender_ip", "receiver_ip") if "sender_ip" in rows else ("src_ip", "dst_ip")
    for rule in network.suppress:
        covered = np.ones(len(rows), bool)
        if rule.label is not None:
            codes, names = pd.factorize(np.asarray([None] * len(rows) if labels is None else labels, object))
            covered &= np.array([*(key(name) == key(rule.label) for name in names), False])[codes]
        for column, wanted in zip(ends, (rule.source, rule.target), strict=True):
            if wanted is not None:
                codes, addresses = pd.factorize(rows[column] if column in rows else np.full(len(rows), None))
                covered &= np.array([*(within(str(text), [wanted]) for text in addresses), False])[codes]
        result |= covered
    return result


def within(address: str, ranges: Sequence[Range]) -> bool:
    with suppress(ValueError):  # a foreign table may name hosts in other ways
        return any(ip_address(address) in network for network in ranges)
    return False


def direction(sender: str, receiver: str, network: NetworkSettings) -> str:
    inside = within(sender, network.home), within(receiver, network.home)
    return ("external", "inbound", "outbound", "internal")[2 * inside[0] + inside[1]]
