"""nfdump's columns, under their old or new names, to flow columns."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from sentinel_flows.columns import TCP, Array, is_icmp, known_if, ports
from sentinel_flows.nfdump import ADVICE
from sentinel_flows.text.rows import DECIMAL, WHOLE, Rows, by_value, floats, mask, matches, only
from sentinel_flows.text.spellings import NFDUMP, flag_bits, protocol_numbers
from sentinel_flows.text.times import Clock

PROTOCOLS = protocol_numbers(NFDUMP)
START, PROTOCOL, FLAGS, TARGET_PORT = (
    ("ts", "firstSeen"),
    ("pr", "proto"),
    ("flg", "flags"),
    ("dp", "dstPort"),
)


def to_flows(blocks: Iterable[Rows], clock: Clock) -> Iterator[pa.Table]:
    has_flags = False  # nfdump prints no flags alike for a packet with none and an exporter that gives none
    for rows in blocks:
        rows.drop(matches(rows.text(*START), r"^(0\.0|1970-01-01|1969-12-31)"), "without a time")
        start = clock.read(rows, START, ADVICE)
        if rows.name("td", "duration"):
            duration = rows.number("td", "duration", pattern=DECIMAL)
        else:
            duration = np.maximum(clock.read(rows, ("te", "lastSeen"), ADVICE) - start, 0)
        protocol = by_value(rows.text(*PROTOCOL), lambda name: PROTOCOLS[name.lower()])
        rows.refuse(np.isnan(protocol), PROTOCOL, "a protocol", ADVICE)
        flags = _flags(rows, protocol)
        has_flags |= bool((flags > 0).any())
        back = rows.number("opkt", "outPackets")
        back_bytes = rows.number("obyt", "outBytes")
        two_way = (back > 0) | (back_bytes > 0)
        yield rows.finish(
            {
                "ts": start,
                "src_ip": rows.address("sa", "srcAddr"),
                "dst_ip": rows.address("da", "dstAddr"),
                "protocol": protocol,
                **_ports(rows, protocol),
                "duration": duration,
                "one_way": ~two_way,
                "orig_packets": _count(rows.number("ipkt", "inPackets", "packets")),
                "resp_packets": _count(back),
                "orig_ip_bytes": _count(rows.number("ibyt", "inBytes", "bytes")),
                "resp_ip_bytes": _count(back_bytes),
                "orig_flags": known_if(has_flags & ~two_way, flags),  # a two-way record merges both sides'
            }
        )


def _count(values: Array) -> Array:
    """nfdump prints 0 for a counter that the exporter did not send."""
    return known_if(values > 0, values)


def _flags(rows: Rows, protocol: Array) -> Array:
    text = only(rows.text(*FLAGS), protocol == TCP)
    flags = by_value(text, lambda flags: int(flags, 16) & 255 if flags[:2] == "0x" else flag_bits(flags))
    rows.refuse(mask(text.is_valid()) & np.isnan(flags), FLAGS, "a set of TCP flags", ADVICE)
    return flags


def _icmp(text: str) -> int:
    """Either TYPE.CODE, or type * 256 + code."""
    return int.from_bytes(bytes(map(int, text.split(".")))) if "." in text else int(text)


def _ports(rows: Rows, protocol: Array) -> dict[str, Array]:
    text, icmp = rows.text(*TARGET_PORT), is_icmp(protocol)
    target = np.where(icmp, by_value(only(text, icmp), _icmp), floats(text, WHOLE))
    rows.refuse(mask(text.is_valid()) & ~((target >= 0) & (target < 65536)), TARGET_PORT, "a port", ADVICE)
    return ports(protocol, rows.number("sp", "srcPort", most=65535), target, target)
