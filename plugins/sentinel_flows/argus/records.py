"""`ra`'s columns to flow columns."""

import re
import socket
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from sentinel_flows.argus import ADVICE
from sentinel_flows.columns import (
    ICMP,
    TCP,
    UDP,
    WITH_PORTS,
    Array,
    first_known,
    is_icmp,
    known_if,
    ports,
    turn_round,
)
from sentinel_flows.text.rows import DECIMAL, WHOLE, Rows, by_value, floats, mask, matches, only
from sentinel_flows.text.spellings import RA, flag_bits, protocol_numbers
from sentinel_flows.text.times import Clock

PROTOCOLS = protocol_numbers(RA) | {"ib": 253} | dict.fromkeys(("rtp", "rtcp", "udt"), UDP)
"""ra names some UDP flows for what they carry."""
MAC = r"(?i)^([0-9a-f]{1,2}:){5}[0-9a-f]{1,2}$"
ETHERNET, IP_HEADER, TCP_HEADER, UDP_HEADER = 14, 20, 20, 8
TIME_ADVICE = f'If it has a date, set "argus.time_format" to its RA_TIME_FORMAT. Or: {ADVICE}'


def to_flows(blocks: Iterable[Rows], clock: Clock) -> Iterator[pa.Table]:
    sensor = Sensor()
    for rows in blocks:
        protocol = _protocol(rows)
        start = clock.read(rows, ("StartTime",), TIME_ADVICE)
        if rows.name("Dur"):
            duration = rows.number("Dur", pattern=DECIMAL)
        else:
            duration = np.maximum(clock.read(rows, ("LastTime",), TIME_ADVICE) - start, 0)
        columns = {
            "ts": start,
            "src_ip": rows.address("SrcAddr"),
            "dst_ip": rows.address("DstAddr"),
            "protocol": protocol,
            **_ports(rows, protocol),
            "duration": duration,
            "one_way": np.zeros(len(start), bool),
            **sensor.counts(rows, protocol),
        }
        columns |= _outcome(rows, columns)
        # ra guessed these ends from their ports, and its "source" sent nothing.
        turn_round(columns, matches(rows.text("Dir"), r"^<\?$"))
        yield rows.finish(columns)


def _protocol(rows: Rows) -> Array:
    text = rows.text("Proto")
    rows.drop(matches(text, "(?i)^(man|evt)$"), "about Argus itself")
    rows.drop(matches(text, r"(?i)^(r?arp|\d{4,5})$") | matches(rows.text("SrcAddr"), MAC), "not IP")
    rows.drop(matches(text, "(?i)^(unas|any)$"), "of a protocol that ra does not name (use ra -nn)")
    protocol = by_value(text, lambda name: PROTOCOLS[name.lower()])
    rows.drop(np.isnan(protocol) & matches(text, "^[a-z][a-z/]+$"), "not IP")
    rows.refuse(np.isnan(protocol), ("Proto",), "a protocol", ADVICE)
    return protocol


def _port(text: str) -> int:
    return int(text, 16) if text[:2].lower() == "0x" else socket.getservbyname(text.lower())


def _ports(rows: Rows, protocol: Array) -> dict[str, Array]:
    def read(name: str, used: Array) -> Array:
        text = only(rows.text(name), used)
        number = floats(text, WHOLE)
        number = first_known(number, by_value(only(text, np.isnan(number)), _port))
        rows.refuse(mask(text.is_valid()) & ~(number < 65536), (name,), "a port", ADVICE)
        return number

    used = np.isin(protocol, WITH_PORTS) | is_icmp(protocol)
    source, target = read("Sport", used), read("Dport", used)
    # For ICMP, ra prints code * 256 + type as the source port, in hex. For ICMPv6 the code is the other port.
    packed = (protocol == ICMP) & (matches(rows.text("Sport"), "^0[xX]") | (source > 255) | ~(target < 256))
    code = np.where(packed, source // 256, np.nan_to_num(target) % 256)
    return ports(protocol, source, target, source % 256 * 256 + code)


class Sensor:
    """What a file's records show of how Argus was run, which the file does not state."""

    def __init__(self) -> None:
        self._link_header = ETHERNET
        self._counts_payload = False

    def counts(self, rows: Rows, protocol: Array) -> dict[str, Array]:
        size, sent, received = _sides(rows, "TotBytes", "SrcBytes", "DstBytes")
        packets, out, back = _sides(rows, "TotPkts", "SrcPkts", "DstPkts")
        # Without SrcPkts, the packets can still be told apart if a side was silent or each sent one.
        arrow = rows.text("Dir")
        only_source = (received == 0) | matches(arrow, r"^\?>$")
        only_source |= np.isnan(received) & (protocol != TCP) & matches(arrow, "^->$")
        only_target = (sent == 0) | (np.isnan(sent) & matches(arrow, r"^<[-?]$"))
        one_each = (packets == 2) & (((sent > 0) & (received > 0)) | matches(arrow, "^<.>$"))
        out = first_known(out, np.select([only_source, only_target, one_each], [packets, 0, 1], np.nan))
        back = first_known(back, packets - out)
        sent = first_known(sent, np.select([back == 0, out == 0], [size, 0], np.nan))
        received = first_known(received, size - sent)

        # Argus counts whole frames. Packets too small for Ethernet show a link without a header, as a VPN's.
        from_netflow, ethernet = (matches(rows.text("Flgs"), flag) for flag in ("^N", "^.?e"))
        least = ETHERNET + IP_HEADER + np.where(protocol == TCP, TCP_HEADER, UDP_HEADER)
        small = (size < packets * least) | (sent < out * least) | (received < back * least)
        if (small & (size > 0) & np.isin(protocol, (TCP, UDP)) & rows.kept & ~from_netflow & ~ethernet).any():
            self._link_header = 0
        link = np.select([from_netflow, ethernet], [0, ETHERNET], self._link_header)
        framed = first_known(out, np.clip(packets // 2, packets - received // least, sent // least))

        # Unless it runs with -A, Argus gives 0 payload bytes.
        payload, payload_out, payload_back = _sides(rows, "TotAppByte", "SAppBytes", "DAppBytes")
        self._counts_payload |= bool((first_known(payload, payload_out)[rows.kept] > 0).any())
        measured = self._counts_payload & np.isin(protocol, (TCP, UDP))
        return {
            "orig_packets": out,
            "resp_packets": back,
            "packets": packets,
            "orig_bytes": known_if(measured, payload_out),
            "resp_bytes": known_if(measured, payload_back),
            "orig_ip_bytes": np.maximum(sent - link * framed, 0),
            "resp_ip_bytes": np.maximum(received - link * (packets - framed), 0),
        }


def _sides(rows: Rows, *names: str) -> tuple[Array, Array, Array]:
    """A total and its two parts, from any two of them."""
    total, source, target = map(rows.number, names)
    rows.refuse((source > total) | (target > total), names, "the sum of both directions")
    total = first_known(total, source + target)
    return total, first_known(source, total - target), first_known(target, total - source)


def _outcome(rows: Rows, columns: dict[str, Any]) -> dict[str, Any]:
    """`State` has each side's flags (ra -Z b), a word, or the steps of the connection (ra -z)."""
    tcp, back = columns["protocol"] == TCP, columns["resp_packets"]
    state = rows.text("State")
    flags = only(state, tcp & matches(state, "^[^_]*_[^_]*$"))
    resp_flags = by_value(flags, lambda both: flag_bits(both.split("_")[1]))

    def says(pattern: str) -> Array:
        return np.asarray(tcp & matches(state, f"^({pattern})$"))

    opened = ~matches(rows.text("Dir"), re.escape("?"))
    reset = says("RST|s.*R")
    cases = [
        (says("REQ|s"), "S0"),
        (says("CON|EST|FIN|CLO|RST|TIM") & ~opened, "OTH"),
        (says("ACC|CON|EST|FIN|CLO") & (back == 0), "OTH"),
        (says("ACC|CON|EST|sSE?"), "S1"),
        (says("FIN|CLO|sSE?[fF]+C?"), "SF"),
        (reset & (back == 0), "RSTOS0"),
        (says("sR") | (reset & (columns["packets"] == 2)), "REJ"),  # of other resets, the sender is not told
        (~tcp & np.isnan(back) & matches(state, "^CON$"), "SF"),
    ]
    choice = np.select([case for case, _ in cases], range(len(cases)), len(cases))
    return {
        "orig_flags": by_value(flags, lambda both: flag_bits(both.split("_")[0])),
        "resp_flags": known_if(~((resp_flags == 0) & (back > 0)), resp_flags),
        "state": pa.array([*(name for _, name in cases), None]).take(choice),
    }
