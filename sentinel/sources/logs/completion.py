"""Works out what a record implies but does not say: who began, how it went, and how much was payload."""

import numpy as np
import pandas as pd

from sentinel.capture.packets import ACK, FIN, ICMP, RST, SYN, TCP, UDP
from sentinel.connections import layout as c
from sentinel.connections.roles import opener_of
from sentinel.kernels import Array, kernel
from sentinel.sources.logs.records import SIDES

PSH = 8
TCP_OPTIONS, LONGEST_OPTIONS = 12, 24
"""Bytes of options on most segments, and on a SYN."""
_UNANSWERED, _UNASKED = (c.S0, c.SH, c.RSTOS0), (c.SHR, c.RSTRH)
_SHAKEN = c.S1, c.SF, c.S2, c.S3, c.RSTO, c.RSTR
_FIRST_PACKET = np.dtype(
    [
        *((name, "i8") for name in ("dst_hi", "dst_lo", "src_port", "dst_port", "protocol", "flags")),
        ("link_broadcast", "?"),
    ]
)
_TURNED = [("src_hi", "dst_hi"), ("src_lo", "dst_lo"), ("src_port", "dst_port")]
_TURNED += [(f"orig_{name}", f"resp_{name}") for name in ("packets", "bytes", "ip_bytes", "flags")]
Columns = dict[str, Array]


def completed(records: pd.DataFrame) -> Columns:
    """The records' numbers, turned so that `src` is the originator, with the columns that follow."""
    numbers = records.select_dtypes(["number", "bool"])
    columns = {name: numbers[name].to_numpy(copy=True) for name in numbers.columns}
    _fill_silence(columns)
    _turn(columns, _is_backwards(columns))
    for side in SIDES:
        _estimate_payload(columns, side)
    _describe(columns)
    return columns


def _bits(flags: Array) -> Array:
    return np.nan_to_num(flags).astype(np.uint8)


def _fill_silence(r: Columns) -> None:
    """A side that is known to have sent nothing has zeros."""
    tcp, state = r["protocol"] == TCP, r["state"]
    unpaired = r["one_way"] & np.isnan(r["lead"])
    for side, other, states in ("resp", "orig", _UNANSWERED), ("orig", "resp", _UNASKED):
        packets = r[f"{side}_packets"]
        implied = np.isin(state, states) | (tcp & (r[f"{side}_flags"] == 0) & (r[f"{other}_flags"] > 0))
        silent = (packets == 0) | (np.isnan(packets) & implied) | (unpaired & (side == "resp"))
        for name in "packets", "bytes", "flags":
            np.copyto(r[f"{side}_{name}"], 0, where=silent & np.isnan(r[f"{side}_{name}"]))
        np.copyto(r[f"{other}_packets"], r["packets"], where=silent & np.isnan(r[f"{other}_packets"]))
    one_each = np.isnan(r["orig_packets"]) & (r["packets"] == 2)
    one_each &= (r["resp_flags"] > 0) | np.isin(state, (c.SF, c.REJ))
    r["orig_packets"][one_each] = r["resp_packets"][one_each] = 1


def _is_backwards(r: Columns) -> Array:
    """Records whose first address is the responder's."""
    tcp, ours, theirs = r["protocol"] == TCP, _bits(r["orig_flags"]), _bits(r["resp_flags"])
    # Flags are summed over a record: SYN with ACK is a server's only where nothing shows that it went on.
    went_on = (ours & SYN > 0) & ((ours & (PSH | FIN) > 0) | (r["orig_packets"] != 1) & (theirs > 0))
    first = np.zeros(len(tcp), _FIRST_PACKET)
    for name in "dst_hi", "dst_lo", "src_port", "dst_port", "protocol":
        first[name] = r[name]
    first["flags"] = np.where(went_on, SYN, ours)
    backwards = np.zeros(len(tcp), bool)
    _ask_ports(first, backwards)
    paired = ~np.isnan(r["lead"])
    # Exporters round their times, so on a fast network both directions may start together.
    by_ports = np.where(tcp | (r["protocol"] == UDP), r["src_port"] < r["dst_port"], _is_icmp_reply(r))
    backwards = np.where(
        paired, np.where(r["lead"] > 0, backwards, by_ports), backwards & (r["resp_packets"] == 0)
    )
    asks, asked = ours & (SYN | ACK) == SYN, theirs & (SYN | ACK) == SYN
    resets, was_reset = ours & (RST | SYN | PSH | FIN) == RST, theirs & (RST | SYN | PSH | FIN) == RST
    by_flags = paired & tcp & ((asks != asked) | (resets != was_reset))
    answered_syn_ack = (resets & (theirs & (SYN | ACK) != SYN | ACK)) | (
        was_reset & (ours & (SYN | ACK) == SYN | ACK)
    )
    return np.where(by_flags, np.where(asks != asked, asked, answered_syn_ack), backwards)


def _is_icmp_reply(r: Columns) -> Array:
    return np.where(
        r["protocol"] == ICMP, np.isin(r["src_port"], (0, 9, 14, 16, 18)), r["src_port"] > r["dst_port"]
    )


@kernel
def _ask_ports(packets: Array, backwards: Array) -> None:
    for i in range(len(packets)):
        backwards[i] = opener_of(packets[i]) == c.RESPONDER


def _turn(r: Columns, rows: Array) -> None:
    for one, other in _TURNED:
        r[one][rows], r[other][rows] = r[other][rows], r[one][rows]
    r["state"][rows] = -1


def _estimate_payload(r: Columns, side: str) -> None:
    packets, total, tcp = r[f"{side}_packets"], r[f"{side}_ip_bytes"], r["protocol"] == TCP
    beyond = total - packets * (np.where(r["src_hi"] == 0, 20, 40) + np.where(tcp, 20, 8))
    bare = tcp & (beyond <= packets * LONGEST_OPTIONS) & (_bits(r[f"{side}_flags"]) & PSH == 0)
    estimate = np.where(bare, 0, np.maximum(beyond - packets * TCP_OPTIONS * tcp, 0))
    np.copyto(r[f"{side}_bytes"], estimate, where=np.isnan(r[f"{side}_bytes"]))


def _describe(r: Columns) -> None:
    tcp, ours, theirs = r["protocol"] == TCP, _bits(r["orig_flags"]), _bits(r["resp_flags"])
    flagged = ~np.isnan(r["orig_flags"]) & ~np.isnan(r["resp_flags"])
    for side in SIDES:
        r[f"{side}_flags"][~tcp] = 0
    derived = np.where(tcp, np.where(flagged, _tcp_state(ours, theirs), -1), _datagram_state(r))
    state = r["state"] = np.where(r["state"] >= 0, r["state"], derived).astype(np.int8)
    only_resets = tcp & (ours & (RST | SYN | PSH | FIN) == RST) & (theirs & (SYN | ACK) == SYN | ACK)
    r["reversed"] = (r["orig_packets"] == 0) | (np.isnan(r["orig_packets"]) & np.isin(state, _UNASKED))
    r["reversed"] = (r["reversed"] & (r["resp_packets"] != 0)) | only_resets
    sent = np.where(r["reversed"], theirs, ours)
    by_flags = np.where((sent & SYN > 0) & ~r["reversed"], SYN, sent)
    by_state = np.where(state < 0, np.nan, np.where(np.isin(state, (c.OTH, *_UNASKED)), ACK, SYN))
    r["opening"] = np.where(tcp, np.where(flagged, by_flags, by_state), 0)
    # A half-open probe's reset may carry an ACK too, but it is only the second packet.
    shook = (
        (ours & (SYN | ACK) == SYN | ACK) & (theirs & SYN > 0) & ~((ours & RST > 0) & (r["orig_packets"] < 3))
    )
    implied = np.where(state < 0, np.nan, np.isin(state, _SHAKEN) & ~(r["orig_packets"] < 3))
    r["trust"] = np.where(tcp, np.where(flagged, shook, implied), 0)


def _datagram_state(r: Columns) -> Array:
    known = np.select(
        [r["resp_packets"] == 0, r["orig_packets"] == 0, r["resp_packets"] > 0], [c.S0, c.SHR, c.SF], -1
    )
    return np.where(r["protocol"] == UDP, known, c.OTH)


def _tcp_state(ours: Array, theirs: Array) -> Array:
    """Zeek's `conn_state`, as far as flags tell it without their order."""
    (syn, fin, rst), (their_syn, their_fin, their_rst) = (
        [flags & bit > 0 for bit in (SYN, FIN, RST)] for flags in (ours, theirs)
    )
    both = (ours & ACK > 0) & (theirs & ACK > 0) | (syn & their_syn)
    states = {
        c.REJ: syn & their_rst & ~their_syn & (ours & ACK == 0),
        c.SF: fin & their_fin,
        c.RSTR: their_rst & both,
        c.RSTRH: their_rst,
        c.RSTO: rst & both,
        c.RSTOS0: rst & syn & ~fin,
        c.S2: fin & both,
        c.SH: fin,
        c.S3: their_fin & both,
        c.SHR: their_fin,
        c.S1: syn & their_syn,
        c.S0: syn & (theirs == 0),
    }
    return np.select(list(states.values()), list(map(np.int8, states)), c.OTH)
