"""The three layouts of node telemetry, each with the features that it can give."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sentinel import Column, Extractor
from sentinel_obs.sheet import NODE, Sheet, find

if TYPE_CHECKING:
    import pandas as pd

    from sentinel import Payload

NODE_KIND = "obs"
"""Node stores and alerts hold it, at the start of each node's name."""
CONTEXT = (
    Column("node", "The edge node that the row is about.", role="context"),
    Column("period", "The period's number or time. Blank: the node's next period.", role="context"),
)
DELAY = Column("delay", "Mean time from a burst's first packet to its delivery.", "s")
DROP_RATE = Column("drop_rate", "The node's bursts that were lost on the way.", "share")
BANDWIDTH_USE = Column("bandwidth_use", "The reserved bandwidth that carried data.", "share")
COUNTERS = "headers", "bursts", "bursts_lost", "reserved_bytes", "sent_bytes", "contract_bytes", "total_delay"
AVERAGES = {
    "delay": ("average delay", "delay"),
    "drop_rate": ("average packet drop rate", "average drop rate", "packet drop rate", "drop rate"),
    "bandwidth_use": ("average bandwidth use", "average bandwidth used", "bandwidth use", "bandwidth used"),
}
# Spelt as in the UCI file, so that a model also reads copies that have lost their Node column.
UCI = (
    Column("Utilised Bandwith Rate", "The reserved bandwidth that was used.", "share"),
    Column("Packet Drop Rate", "Packets dropped.", "share"),
    Column("Full_Bandwidth", "The bandwidth that the node was given.", "Mbit/s"),
    Column("Average_Delay_Time_Per_Sec", "Mean end-to-end delay.", "s"),
    Column("Percentage_Of_Lost_Pcaket_Rate", "Packets lost.", "%"),
    Column("Percentage_Of_Lost_Byte_Rate", "Bytes lost.", "%"),
    Column("Packet Received  Rate", "Packets received.", "share"),
    Column("of Used_Bandwidth", "The bandwidth that was used.", "Mbit/s"),
    Column("Lost_Bandwidth", "The bandwidth that was not.", "Mbit/s"),
    Column("Packet Size_Byte", "The size of a packet.", "bytes"),
    Column("Packet_Transmitted", "Packets sent.", "packets"),
    Column("Packet_Received", "Packets that arrived.", "packets"),
    Column("Packet_lost", "Packets that did not.", "packets"),
    Column("Transmitted_Byte", "Bytes sent.", "bytes"),
    Column("Received_Byte", "Bytes that arrived.", "bytes"),
    Column("10-Run-AVG-Drop-Rate", "The drop rate over ten runs.", "share"),
    Column("10-Run-AVG-Bandwith-Use", "The bandwidth use over ten runs.", "share"),
    Column("10-Run-Delay", "The delay over ten runs.", "s"),
    Column("Flood Status", "The data set's own measure of flooding.", "share"),
)


class Telemetry(Extractor):
    source = "table"
    node_kind = NODE_KIND

    def extract(self, rows: pd.DataFrame, payload: Payload) -> pd.DataFrame:
        import pandas as pd

        sheet = Sheet(rows)
        return pd.DataFrame({"node": sheet.nodes(), "period": sheet.periods(), **self.features(sheet)})

    @abstractmethod
    def features(self, sheet: Sheet) -> dict[str, pd.Series]: ...


@dataclass
class Counters(Telemetry):
    """Rates from the counters that a switch keeps for each edge node in each period."""

    name = "obs"
    columns = (
        *CONTEXT,
        # These two follow everyone's traffic: learnt, they make congestion look like a node's own fault.
        replace(DELAY, role="context"),
        replace(DROP_RATE, role="context"),
        BANDWIDTH_USE,
        # In percent, since learners see log(1 + x): a weak flood then lies nearer a strong one than none.
        Column("empty_header_percent", "The node's headers that no burst followed.", "%"),
        Column("excess_sent_percent", "How far the bytes sent went past the contract; 0 within it.", "%"),
        Column("excess_reserved_percent", "The same for the bytes reserved.", "%"),
    )
    min_headers: int = 20
    """A node that sent fewer, and reserved no more than its contract, gets no verdict for the period."""

    def accepts(self, columns: Sequence[str]) -> bool:
        return _has_counters(columns)

    def features(self, sheet: Sheet) -> dict[str, pd.Series]:
        headers, bursts, lost, reserved, sent, contract, delay = map(sheet.numbers, COUNTERS)
        # A burst may be counted one period after its header, and so take a share out of its range.
        rates = {
            "delay": _ratio(delay, bursts - lost),
            "drop_rate": _ratio(lost, bursts).clip(upper=1),
            "bandwidth_use": _ratio(sent, reserved).clip(upper=1),
            "empty_header_percent": 100 * _ratio(headers - bursts, headers).clip(lower=0),
            "excess_sent_percent": 100 * _ratio(sent - contract, contract).clip(lower=0),
            "excess_reserved_percent": 100 * _ratio(reserved - contract, contract).clip(lower=0),
        }
        # One missed burst in three is chance, and a block lasts until someone releases it.
        quiet = headers.lt(self.min_headers) & ~reserved.gt(contract)
        return {name: rate.mask(quiet) for name, rate in rates.items()}


class Averages(Telemetry):
    """Table 1 of Hossain and Haque (2020): mean delay, drop rate and bandwidth use."""

    name = "obs-averages"
    columns = (*CONTEXT, DELAY, DROP_RATE, BANDWIDTH_USE)

    def accepts(self, columns: Sequence[str]) -> bool:
        # What `analyze --records` writes for counters has these rates too.
        wanted = NODE, *AVERAGES.values()
        return all(find(columns, *names) for names in wanted) and not _has_counters(columns)

    def features(self, sheet: Sheet) -> dict[str, pd.Series]:
        return {
            name: sheet.numbers(*names, most=1 if name == "drop_rate" else math.inf)
            for name, names in AVERAGES.items()
        }


class Uci(Telemetry):
    """The UCI data set of BHP flooding, by Rajab, Huang, Al-Shargabi and Cobb (2016)."""

    name = "obs-uci"
    columns = (*CONTEXT, *UCI)

    def accepts(self, columns: Sequence[str]) -> bool:
        # A copy that has been cut down is still a table to learn from.
        return bool(find(columns, *NODE)) and all(find(columns, column.name) for column in UCI)

    def features(self, sheet: Sheet) -> dict[str, pd.Series]:
        return {column.name: sheet.numbers(column.name) for column in UCI}


def _has_counters(columns: Sequence[str]) -> bool:
    """Most will do, so that a missing one is named and the table is not learnt like any other."""
    return bool(find(columns, *NODE)) and sum(bool(find(columns, name)) for name in COUNTERS) > 3


def _ratio(part: pd.Series, whole: pd.Series) -> pd.Series:
    return part / whole.where(whole > 0)
