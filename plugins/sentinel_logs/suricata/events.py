"""What Suricata's events mean."""

import socket
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentinel import InputFile, Reading, SentinelError
from sentinel_logs import json_lines
from sentinel_logs.join import CONNECTIONS, Records, clock, in_time_order, joined
from sentinel_logs.lines import blocks, head_lines, refuse_json_document
from sentinel_logs.values import Type, among, having, kept, looked_up, typed, where

FLOWS, REQUESTS = ("flow", "netflow"), ("dns", "http", "tls", "quic")
USED = rf'"event_type"\s*:\s*"({"|".join(FLOWS + REQUESTS)})"'
ANY_EVENT = r'"event_type"\s*:\s*"[a-z0-9_-]+"'
NO_EVENT = "without an event_type that Suricata writes"
SHARED = {
    "src_ip": (Type.TEXT, "src_ip"),
    "dest_ip": (Type.TEXT, "dest_ip"),
    "proto": (Type.TEXT, "proto"),
    "src_port": (Type.PORT, "src_port icmp_type"),
    "dest_port": (Type.PORT, "dest_port icmp_code"),
    "flow_id": (Type.TEXT, "flow_id"),
    "event_type": (Type.TEXT, "event_type"),
}
"""Each field's type, and the places in an event where it may be."""
FLOW_FIELDS = SHARED | {
    "start": (Type.TIME, "flow.start netflow.start"),
    "end": (Type.TIME, "flow.end netflow.end"),
    "pkts_toserver": (Type.COUNT, "flow.pkts_toserver netflow.pkts"),
    "pkts_toclient": (Type.COUNT, "flow.pkts_toclient"),
    "bytes_toserver": (Type.COUNT, "flow.bytes_toserver netflow.bytes"),
    "bytes_toclient": (Type.COUNT, "flow.bytes_toclient"),
    **{name: (Type.TEXT, f"tcp.{name}") for name in ("tcp_flags", "tcp_flags_ts", "tcp_flags_tc")},
}
REQUEST_FIELDS = SHARED | {
    "timestamp": (Type.TIME, "timestamp"),
    "name": (Type.TEXT, "dns.rrname dns.queries.0.rrname http.hostname tls.sni quic.sni"),
    "dns_type": (Type.TEXT, "dns.type"),
    "dns_version": (Type.COUNT, "dns.version"),
}
FLOW_NEEDS = "start", "src_ip", "dest_ip", "proto"
REQUEST_NEEDS = "timestamp", "flow_id", "src_ip", "dest_ip", "proto"
ALL_FIELDS = FLOW_FIELDS | REQUEST_FIELDS
ROUTES: dict[str, list[json_lines.Route]] = {
    name: [tuple(0 if key == "0" else key for key in place.split(".")) for place in places.split()]
    for name, (_, places) in ALL_FIELDS.items()
}
TYPES = {
    route: pa.string() if kind is Type.TIME else kind.parsed_as
    for name, (kind, _) in ALL_FIELDS.items()
    for route in ROUTES[name]
} | {("flow_id",): pa.uint64()}
PROTOCOLS = {"ICMP": 1, "TCP": 6, "UDP": 17, "IPV6-ICMP": 58, "ICMPV6": 58, "GRE": 47, "ESP": 50, "SCTP": 132}
UNKNOWN_PROTOCOL = 255
ETHERNET_HEADER = 14
REMEMBERED_FLOWS = 500_000


def read(files: Sequence[InputFile], reading: Reading) -> Iterator[pa.Table]:
    logs = []
    for file in files:
        lines = head_lines(file)
        refuse_json_document(file, lines)
        head = Parser(file.path, Reading()).records([b"\n".join([*lines, b""])] if len(files) > 1 else [])
        start = min((clock(table[:32]) for _, table in head), default=0)
        logs.append((start, Parser(file.path, reading).records(blocks(file, reading.skipped))))
    return joined(Doubles().removed(in_time_order(logs)), reading.skipped, has_connections=False)


class Parser:
    """Reads one file's blocks."""

    def __init__(self, file: Path, reading: Reading, strict: bool = True) -> None:
        self._file, self._reading, self._unchecked = file, reading, strict

    def records(self, blocks: Iterable[bytes]) -> Iterator[Records]:
        skipped = self._reading.skipped
        for block in (_used_lines(whole, skipped) for whole in blocks):
            routes, types = json_lines.with_kept(block, self._reading.keep, ROUTES, TYPES)
            for events in map(json_lines.kept_as_text, json_lines.parse(block, routes, types, skipped)):
                yield from (records for records in self._by_kind(events) if len(records.table))

    def _by_kind(self, events: pa.Table) -> Iterator[Records]:
        for kind in REQUESTS:
            if len(part := where(events, among(events["event_type"], kind))):
                yield Records(kind, _requests(self._typed(part, REQUEST_FIELDS, REQUEST_NEEDS)))
        if len(part := where(events, among(events["event_type"], *FLOWS))):
            self._check(part)
            yield Records(CONNECTIONS, _flows(self._typed(part, FLOW_FIELDS, FLOW_NEEDS)))

    def _typed(
        self, events: pa.Table, fields: dict[str, tuple[Type, str]], needed: Sequence[str]
    ) -> pa.Table:
        table = typed(events, {name: kind for name, (kind, _) in fields.items()}, self._reading.skipped)
        return having(table, {name: name for name in needed}, self._reading.skipped)

    def _check(self, flows: pa.Table) -> None:
        """The first flows stand for the file."""
        lacking = [
            FLOW_FIELDS[name][1].split()[0] for name in FLOW_NEEDS if flows[name].null_count == len(flows)
        ]
        if lacking and self._unchecked:
            raise SentinelError(
                f"The flow events in {self._file} lack {', '.join(lacking)}. Give the original log."
            )
        self._unchecked = False


class Doubles:
    """With both outputs on, Suricata logs a connection as a flow and as two netflows."""

    def __init__(self) -> None:
        self._passed: deque[pa.Table] = deque()
        self._layouts: set[bool] = set()

    def removed(self, stream: Iterable[Records]) -> Iterator[Records]:
        """Whichever came first is kept, and the flow if they come together."""
        for kind, table in stream:
            if kind == CONNECTIONS:
                self._layouts.update(pc.unique(table["one_way"]).to_pylist())
                if len(self._layouts) > 1:
                    table = _without(table, False, pa.concat_tables([*self._passed, _ids(table)[:0]]))
                    table = _without(table, True, pa.concat_tables([*self._passed, _ids(table)]))
                self._remember(_ids(table))
            if len(table):
                yield Records(kind, table)

    def _remember(self, ids: pa.Table) -> None:
        self._passed.append(ids)
        if len(self._passed) > 64:
            self._passed = deque([pa.concat_tables(self._passed).combine_chunks()])
        if (size := sum(map(len, self._passed))) > REMEMBERED_FLOWS:
            self._passed = deque([pa.concat_tables(self._passed).slice(size - REMEMBERED_FLOWS)])


def _ids(flows: pa.Table) -> pa.Table:
    return flows.select(["uid", "one_way"])


def _without(flows: pa.Table, one_way: bool, others: pa.Table) -> pa.Table:
    """Drops the records of one layout whose connection is among `others` in the other layout."""
    rivals = others["uid"].filter(pc.not_equal(others["one_way"], one_way))
    rivals = rivals.filter(pc.is_in(rivals, value_set=flows["uid"].combine_chunks(), skip_nulls=True))
    doubled = pc.is_in(flows["uid"], value_set=rivals.combine_chunks())
    return where(flows, pc.invert(pc.and_(doubled, pc.equal(flows["one_way"], one_way))))


def _used_lines(block: bytes, skipped: Counter[str]) -> bytes:
    """Other events are dropped unparsed: they can be huge, and use our keys for values of other types."""
    ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
    offsets = pa.py_buffer(np.concatenate([[0], ends]).astype(np.int32))
    lines = pa.Array.from_buffers(pa.binary(), len(ends), [None, offsets, pa.py_buffer(block)])
    # A line that is not whole stays, to be counted.
    stays = pc.or_(pc.match_substring_regex(lines, USED), pc.invert(pc.ends_with(lines, "}\n")))
    used, others = lines.filter(stays), lines.filter(pc.invert(stays))
    if unknown := pc.match_substring_regex(others, ANY_EVENT).false_count:
        skipped[NO_EVENT] += unknown
    return bytes(used.buffers()[2][: used.total_values_length]) if len(used) else b""


def _ends(events: pa.Table) -> dict[str, pa.ChunkedArray]:
    return {
        "uid": events["flow_id"],
        "src_ip": events["src_ip"],
        "dst_ip": events["dest_ip"],
        "protocol": looked_up(events["proto"], _protocol, pa.int64()),
        "src_port": events["src_port"],
        "dst_port": events["dest_port"],
    }


def _flows(events: pa.Table) -> pa.Table:
    one_way = among(events["event_type"], "netflow")
    either, sent, received = (
        looked_up(events[name], _flags, pa.int64()) for name in ("tcp_flags", "tcp_flags_ts", "tcp_flags_tc")
    )
    # Suricata writes zeros if it did not track the session, as for one that it met midway.
    tracked = pc.not_equal(pc.coalesce(either, sent), 0)
    table = pa.table(
        {
            "ts": events["start"],
            **_ends(events),
            "duration": pc.max_element_wise(
                pc.subtract(events["end"], events["start"]), 0.0, skip_nulls=False
            ),
            "one_way": one_way,
            "orig_packets": events["pkts_toserver"],
            "resp_packets": events["pkts_toclient"],
            "orig_ip_bytes": _ip_bytes(events["bytes_toserver"], events["pkts_toserver"]),
            "resp_ip_bytes": _ip_bytes(events["bytes_toclient"], events["pkts_toclient"]),
            "orig_flags": pc.if_else(tracked, pc.if_else(one_way, either, sent), None),
            "resp_flags": pc.if_else(tracked, received, None),
            **kept(events),
        }
    )
    # Some releases write a netflow for a side that sent nothing.
    return where(table, pc.invert(pc.and_(one_way, among(table["orig_packets"], 0))))


def _requests(events: pa.Table) -> pa.Table:
    # In version 1 an answer has a name of its own, which may be an alias that nobody asked for.
    old_answer = pc.and_(among(events["dns_type"], "answer"), among(events["dns_version"], None, 1))
    events = where(events, pc.invert(old_answer))
    ends = _ends(events)
    from_server = among(events["dns_type"], "response")  # version 3 logs a response as it travels
    for one, other in ("src_ip", "dst_ip"), ("src_port", "dst_port"):
        ends[one], ends[other] = (
            pc.if_else(from_server, ends[other], ends[one]),
            pc.if_else(from_server, ends[one], ends[other]),
        )
    return pa.table({"ts": events["timestamp"], **ends, "name": events["name"], **kept(events)})


def _ip_bytes(frame_bytes: pa.ChunkedArray, packets: pa.ChunkedArray) -> pa.ChunkedArray:
    """Suricata counts whole frames, and does not say of which link type."""
    inner = pc.subtract(frame_bytes, pc.multiply(packets, ETHERNET_HEADER))
    return pc.max_element_wise(inner, 0, skip_nulls=False)


def _protocol(name: str) -> int:
    if name.upper() in PROTOCOLS:
        return PROTOCOLS[name.upper()]
    with suppress(OSError, ValueError):
        number = int(name) if name.isdigit() else socket.getprotobyname(name.lower())
        return min(number, UNKNOWN_PROTOCOL)
    return UNKNOWN_PROTOCOL


def _flags(digits: str) -> int | None:
    try:
        return int(digits, 16) & 255
    except ValueError:
        return None
