"""What the fields of each of Zeek's logs mean."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sentinel_logs.values import Fields, Type, among, having, kept, looked_up
from sentinel_logs.zeek.layout import CONN, CONN_PART

ICMP, TCP, UDP, ICMP6 = 1, 6, 17, 58
PROTOCOLS = {"icmp": ICMP, "tcp": TCP, "udp": UDP, "1": ICMP, "6": TCP, "17": UDP, "58": ICMP6}
UNKNOWN_PROTOCOL = 255
PROTOCOLS |= {"unknown_transport": UNKNOWN_PROTOCOL, "icmp6": ICMP6}
ANSWERED_ICMP = {
    ICMP: (0, 8, 9, 10, 13, 14, 15, 16, 17, 18),
    ICMP6: (128, 129, 130, 131, 133, 134, 135, 136, 139, 140, 144, 145),
}
"""For these types Zeek's responder port is the type of the other half of the exchange. Their code is 0."""
FIN, SYN, RST, ACK = 1, 2, 4, 16
FLAGS = {"s": SYN, "h": SYN | ACK, "a": ACK, "d": ACK, "f": FIN, "r": RST, "i": FIN | RST, "q": SYN | FIN}
SHARED = {
    "ts": Type.TIME,
    "uid": Type.TEXT,
    "id.orig_h": Type.TEXT,
    "id.orig_p": Type.PORT,
    "id.resp_h": Type.TEXT,
    "id.resp_p": Type.PORT,
}
SIZES = {
    "orig_packets": "orig_pkts",
    "resp_packets": "resp_pkts",
    **{name: name for name in ("orig_bytes", "resp_bytes", "orig_ip_bytes", "resp_ip_bytes")},
}
Columns = dict[str, pa.ChunkedArray]


class Kind(NamedTuple):
    fields: Fields
    needed: tuple[str, ...]
    own_columns: Callable[[pa.Table], Columns]

    def records(self, table: pa.Table, skipped: Counter[str]) -> pa.Table:
        """From the typed `fields` to sentinel's columns."""
        table = having(table, {name: name for name in self.needed}, skipped)
        shared = {
            "ts": table["ts"],
            "uid": table["uid"],
            "src_ip": table["id.orig_h"],
            "dst_ip": table["id.resp_h"],
            "src_port": table["id.orig_p"],
            "dst_port": table["id.resp_p"],
        }
        table = pa.table(shared | self.own_columns(table) | kept(table))
        return having(table, {"protocol": "a known proto"}, skipped)


def _conn(table: pa.Table) -> Columns:
    protocol, port = _protocol(table), table["id.resp_p"]
    numbered = pc.and_(pc.equal(protocol, UNKNOWN_PROTOCOL), pc.less(table["ip_proto"], 256))
    protocol = pc.if_else(numbered.fill_null(False), table["ip_proto"], protocol)
    if pc.any(among(protocol, ICMP, ICMP6)).as_py():
        over_ipv6 = pc.and_(pc.equal(protocol, ICMP), pc.match_substring(table["id.orig_h"], ":"))
        protocol = pc.if_else(over_ipv6, ICMP6, protocol)
        for icmp, types in ANSWERED_ICMP.items():
            port = pc.if_else(pc.and_(pc.equal(protocol, icmp), among(table["id.orig_p"], *types)), 0, port)
    flags = pc.if_else(pc.equal(protocol, TCP), looked_up(table["history"], _flags, pa.int64()), None)
    sides = {"orig_flags": pc.shift_right(flags, 8), "resp_flags": pc.bit_wise_and(flags, 255)}
    # Zeek leaves the duration and the payload sizes unset if no time passed.
    instant = pc.and_(pc.is_null(table["orig_bytes"]), pc.is_valid(table["orig_pkts"]))
    if table["duration"].null_count == len(table):  # the column may have been cut away
        instant = pc.equal(pc.add(table["orig_pkts"], table["resp_pkts"]), 1)
    return {
        "protocol": protocol,
        "dst_port": port,
        "duration": pc.coalesce(table["duration"], pc.if_else(instant, 0.0, None)),
        "state": table["conn_state"],
        **{name: table[field] for name, field in SIZES.items()},
        **{name: pc.if_else(pc.equal(side, 255), None, side) for name, side in sides.items()},
    }


@lru_cache(maxsize=1 << 14)
def _flags(history: str) -> int | None:
    """The originator's flags in the high byte and the responder's in the low. 255 is "not known".

    Capitals are the logged originator's even after `^`, which only says that Zeek swapped the ends.
    """
    both = 0
    for is_theirs in str.isupper, str.islower:
        letters = {letter.lower() for letter in history if is_theirs(letter)}
        flags = sum(bit for bit in (FIN, SYN, RST, ACK) if any(FLAGS.get(x, 0) & bit for x in letters))
        # Such as `c` alone: Zeek saw packets, but their checksums kept it from reading them.
        both = both << 8 | (255 if letters and not flags else flags)
    return both or None


def _protocol(table: pa.Table) -> pa.ChunkedArray:
    return looked_up(table["proto"], lambda name: PROTOCOLS.get(name.strip().lower()), pa.int64())


def _dns(table: pa.Table) -> Columns:
    return {"protocol": _protocol(table).fill_null(UDP), "name": table["query"]}


def _http(table: pa.Table) -> Columns:
    host = pc.replace_substring_regex(table["host"], r"^(\[.*\]|[^:]*):\d*$", r"\1")
    return {"protocol": pa.repeat(TCP, len(table)), "name": host}


def _ssl(table: pa.Table) -> Columns:
    return {"protocol": pa.repeat(TCP, len(table)), "name": table["server_name"]}


def _ssh(table: pa.Table) -> Columns:
    # The attempts include the one that succeeded. Without an outcome Zeek could not follow the login.
    refused = pc.subtract(table["auth_attempts"], table["auth_success"].cast(pa.int64()))
    return {
        "protocol": pa.repeat(TCP, len(table)),
        "refused_logins": pc.max_element_wise(refused, 0, skip_nulls=False),
        "logged_in": table["auth_success"],
    }


CONN_FIELDS = {
    **SHARED,
    **dict.fromkeys(("proto", "conn_state", "history"), Type.TEXT),
    **dict.fromkeys((*SIZES.values(), "ip_proto"), Type.COUNT),
    "duration": Type.SECONDS,
}
REQUEST_NEEDS = ("ts", "uid", "id.orig_h", "id.resp_h")
KINDS = {
    **dict.fromkeys((CONN, CONN_PART), Kind(CONN_FIELDS, ("ts", "id.orig_h", "id.resp_h", "proto"), _conn)),
    "dns": Kind(SHARED | {"proto": Type.TEXT, "query": Type.TEXT}, REQUEST_NEEDS, _dns),
    "http": Kind(SHARED | {"host": Type.TEXT}, REQUEST_NEEDS, _http),
    "ssl": Kind(SHARED | {"server_name": Type.TEXT}, REQUEST_NEEDS, _ssl),
    "ssh": Kind(SHARED | {"auth_success": Type.BOOL, "auth_attempts": Type.COUNT}, REQUEST_NEEDS, _ssh),
}
