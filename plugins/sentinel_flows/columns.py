"""The table that every format ends as. Until then numbers are floats, and NaN is "not known"."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

Array: TypeAlias = npt.NDArray[Any]

ICMP, TCP, UDP, ICMP6 = 1, 6, 17, 58
WITH_PORTS = (TCP, UDP, 33, 132, 136)  # also DCCP, SCTP and UDP-Lite
FIN, SYN, RST, ACK = 1, 2, 4, 16
EARLIEST, LATEST = 631_152_000, 4_102_444_800
"""1990 and 2100. A time outside them comes from a clock that was never set, or from damage."""
SIDES = (
    ("src_ip", "dst_ip"),
    ("orig_packets", "resp_packets"),
    ("orig_bytes", "resp_bytes"),
    ("orig_ip_bytes", "resp_ip_bytes"),
    ("orig_flags", "resp_flags"),
)


def is_icmp(protocol: Array) -> Array:
    return np.isin(protocol, (ICMP, ICMP6))


def known_if(known: Array | bool, values: Array) -> Array:
    return np.where(known, values, np.nan)


def first_known(*choices: Array) -> Array:
    values = choices[0]
    for choice in choices[1:]:
        values = np.where(np.isnan(values), choice, values)
    return values


def has_flag(flags: Array, bits: int) -> Array:
    return np.asarray(np.nan_to_num(flags).astype(np.int64) & bits != 0)


def ports(protocol: Array, source: Array, target: Array, icmp: Array) -> dict[str, Array]:
    """`icmp` is type * 256 + code. Other protocols have no ports, whatever an exporter puts there."""
    cases = [is_icmp(protocol), np.isin(protocol, WITH_PORTS)]
    return {
        "src_port": np.select(cases, [icmp // 256, source], np.nan),
        "dst_port": np.select(cases, [icmp % 256, target], np.nan),
    }


def turn_round(columns: dict[str, Any], where: Array) -> None:
    """Swap the two ends of these records. ICMP's type and code stay."""
    if not where.any():
        return
    swaps = [(pair, where) for pair in SIDES]
    for (one, other), rows in [*swaps, (("src_port", "dst_port"), where & ~is_icmp(columns["protocol"]))]:
        first, second = columns[one], columns[other]
        choose = np.where if isinstance(first, np.ndarray) else pc.if_else
        columns[one], columns[other] = choose(rows, second, first), choose(rows, first, second)


def flow_table(columns: Mapping[str, Any]) -> pa.Table:
    return pa.table({name: _arrow(name, values) for name, values in columns.items()})


def _arrow(name: str, values: Any) -> pa.Array:
    if not isinstance(values, np.ndarray) or values.dtype == bool:
        return values
    unknown = np.isnan(values)
    if name not in ("ts", "duration"):
        values = np.where(unknown, 0, values).astype(np.int64)
    return pa.array(values, mask=unknown)
