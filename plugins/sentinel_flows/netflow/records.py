"""Data records to flow columns."""

from typing import Any

import numpy as np
import pyarrow as pa

from sentinel_flows.columns import (
    ACK,
    SYN,
    TCP,
    WITH_PORTS,
    Array,
    first_known,
    has_flag,
    is_icmp,
    known_if,
    ports,
    turn_round,
)
from sentinel_flows.netflow.fields import Records
from sentinel_flows.netflow.messages import V9
from sentinel_flows.netflow.templates import REVERSE
from sentinel_flows.netflow.times import Sent, moment, start_and_duration

PROTOCOL, FLAGS, SOURCE_PORT, TARGET_PORT = 4, 6, 7, 11
SOURCE_PORTS, TARGET_PORTS = (SOURCE_PORT, 180, 182), (TARGET_PORT, 181, 183)
BYTES, PACKETS = (1, 85), (2, 86)
"""Since the last record, or else in all."""
OUT_BYTES, OUT_PACKETS = 23, 24
INITIATOR_PAYLOAD, RESPONDER_PAYLOAD, INITIATOR_PACKETS, RESPONDER_PACKETS = 231, 232, 298, 299
ICMP_PACKED, ICMP_TYPES, ICMP_CODES = (32, 139), (176, 178), (177, 179)
BIFLOW_DIRECTION, INITIATOR, REVERSE_INITIATOR = 239, 1, 2
FIREWALL_EVENT, CREATED = (233, 40005), 1
FIRST_USER_PORT, FIRST_CLIENT_PORT = 1024, 32768


def to_columns(records: Records, ends: tuple[Array, Array], sent: Sent) -> dict[str, Any]:
    protocol = records.number(PROTOCOL, most=255)
    start, duration = start_and_duration(records, sent)
    counts = _counts(records)
    only_reverse = (counts["orig_packets"] == 0) & (counts["resp_packets"] > 0)
    columns = {
        "ts": start,
        "src_ip": _addresses(ends[0]),
        "dst_ip": _addresses(ends[1]),
        "protocol": protocol,
        **_ports(records, protocol, only_reverse),
        "duration": duration,
        **counts,
    }
    # Some routers have a field for the flags and never fill it in, which must not look like a NULL scan.
    flags, back = (known_if(protocol == TCP, records.number(FLAGS + side) % 256) for side in (0, REVERSE))
    filled = records.ever("flags", (flags > 0) | (back > 0))
    merged = (columns["resp_packets"] > 0) & np.isnan(back)
    columns |= {"orig_flags": known_if(filled & ~merged, flags), "resp_flags": known_if(filled, back)}
    if not columns["one_way"].all():
        turn_round(columns, _is_backwards(records, columns, sent))
        # An exporter that tells flows apart by their ICMP type puts the answer in another record.
        columns["one_way"] |= is_icmp(protocol) & (columns["resp_packets"] == 0)
    return columns


def only_announces(records: Records) -> Array:
    """A firewall reports a flow when it starts, and again with its counts when it ends."""
    return np.asarray(
        (records.number(*FIREWALL_EVENT) == CREATED) & np.isnan(records.filled(*BYTES, *PACKETS))
    )


def _addresses(rows: Array) -> pa.Array:
    return pa.Array.from_buffers(pa.binary(16), len(rows), [None, pa.py_buffer(rows.tobytes())])


def _ports(records: Records, protocol: Array, only_reverse: Array) -> dict[str, Array]:
    source, target = (
        first_known(records.filled(*numbers), records.number(*numbers))
        for numbers in (SOURCE_PORTS, TARGET_PORTS)
    )
    kind = records.filled(*ICMP_TYPES) % 256 * 256 + np.nan_to_num(records.filled(*ICMP_CODES)) % 256
    icmp = first_known(records.filled(*ICMP_PACKED), kind, target, records.number(*ICMP_PACKED, *ICMP_TYPES))
    # softflowd gives 0 for the reverse direction's type, whatever it was.
    icmp = np.where(only_reverse, records.filled(*(number + REVERSE for number in ICMP_PACKED)), icmp)
    source, target, icmp = (known_if(values < 65536, values) for values in (source, target, icmp))
    return ports(protocol, source, target, icmp)


def _counts(records: Records) -> dict[str, Array]:
    packets, size = records.number(*PACKETS, INITIATOR_PACKETS), records.number(*BYTES)
    back = records.number(*(number + REVERSE for number in PACKETS), RESPONDER_PACKETS)
    back_size = records.number(*(number + REVERSE for number in BYTES))
    # Routers count the same packets as they leave in these two. Probes that speak v9 count the answers.
    out, out_size = records.number(OUT_PACKETS), records.number(OUT_BYTES)
    if records.template.version == V9:
        answered = (packets > 0) & (out > 0)
        answered &= records.ever("answers", answered & ((out != packets) | (out_size != size)))
        back, back_size = np.where(answered, out, back), np.where(answered, out_size, back_size)
    only_out = ~(packets > 0) & ~(size > 0) & ((out > 0) | (out_size > 0))
    back_payload = records.number(RESPONDER_PAYLOAD)
    return {
        "one_way": np.isnan(first_known(back, back_size, back_payload)),
        "orig_packets": np.where(only_out, out, packets),
        "resp_packets": back,
        "orig_bytes": records.number(INITIATOR_PAYLOAD),
        "resp_bytes": back_payload,
        "orig_ip_bytes": np.where(only_out, out_size, size),
        "resp_ip_bytes": back_size,
    }


def _is_backwards(records: Records, columns: dict[str, Any], sent: Sent) -> Array:
    """Whether a two-way record names the responder first, as softflowd does if that has the lower address."""
    flags, back = columns["orig_flags"], columns["resp_flags"]
    source, target = columns["src_port"], columns["dst_port"]
    stated = records.number(BIFLOW_DIRECTION)
    lead = moment(records, sent) - moment(records, sent, side=REVERSE)
    serves = np.isin(columns["protocol"], WITH_PORTS) & (
        ((source < FIRST_USER_PORT) & (target >= FIRST_USER_PORT))
        | ((source < FIRST_CLIENT_PORT) & (target >= FIRST_CLIENT_PORT))
    )
    evidence = [
        (columns["one_way"] | (columns["resp_packets"] == 0), False),
        (columns["orig_packets"] == 0, True),
        ((stated == INITIATOR) | (RESPONDER_PAYLOAD in records.template.places), False),
        (stated == REVERSE_INITIATOR, True),
        (has_flag(flags, SYN) & ~has_flag(flags, ACK), False),
        (has_flag(back, SYN) & ~has_flag(back, ACK), True),
        (lead < 0, False),
        (lead > 0, True),
    ]
    return np.select([case for case, _ in evidence], [answer for _, answer in evidence], serves)
