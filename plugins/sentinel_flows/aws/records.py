"""A VPC flow log's fields to flow columns."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sentinel import InputFile, Reading, SentinelError
from sentinel_flows.aws.duplicates import BATCH, OBSERVER
from sentinel_flows.columns import ACK, FIN, RST, TCP, Array, has_flag, known_if, ports
from sentinel_flows.text.header import Header
from sentinel_flows.text.rows import Rows, matches
from sentinel_flows.text.times import Clock

LARGEST_SYN = {4: 64, 6: 84}
"""Bytes, with the options that systems send, by IP version."""
WHERE_SEEN = ("interface-id", "instance-id", "tgw-attachment-id", "flow-direction", "srcaddr", "dstaddr")
"""A router's interface logs a packet as it arrives and as it leaves, with its own address at one end."""


def parquet_rows(file: InputFile, header: Header, reading: Reading) -> Iterator[Rows]:
    try:
        with file.path.open("rb") as stored:
            for at, batch in enumerate(pq.ParquetFile(stored).iter_batches(BATCH)):
                text = pa.table([column.cast(pa.string()) for column in batch.columns], list(header.names))
                yield Rows(text, file.path, reading, first=at == 0)
    except (pa.ArrowException, OSError) as error:
        raise SentinelError(f"Cannot read {file.path}: {error}. Download it again.") from error


def to_flows(rows: Rows) -> pa.Table:
    status = rows.text("log-status")
    rows.drop(matches(status, "^SKIPDATA$"), "in place of flows that AWS failed to log (SKIPDATA)")
    blank = ~matches(pc.coalesce(rows.text("srcaddr"), rows.text("pkt-srcaddr")), ".")
    rows.drop(matches(status, "^NODATA$") | blank, "without traffic (NODATA)")
    clock = Clock("aws", "UTC")
    start, end = clock.read(rows, ("start",)), clock.read(rows, ("end",))
    protocol = rows.number("protocol", most=255)
    rows.refuse(np.isnan(protocol), ("protocol",), "a protocol number")
    source, target = rows.address("pkt-srcaddr", "srcaddr"), rows.address("pkt-dstaddr", "dstaddr")
    packets, size = rows.number("packets"), rows.number("bytes")
    no_icmp_type = np.full(len(start), np.nan)
    where_seen = [rows.text(name).fill_null("") for name in WHERE_SEEN]
    return rows.finish(
        {
            "ts": start,
            "src_ip": source,
            "dst_ip": target,
            "protocol": protocol,
            **ports(
                protocol, rows.number("srcport", most=65535), rows.number("dstport", most=65535), no_icmp_type
            ),
            "duration": np.maximum(end - start, 0),
            "one_way": np.ones(len(start), bool),
            "orig_packets": packets,
            "orig_ip_bytes": size,
            "orig_flags": known_if(protocol == TCP, _flags(rows, packets, size, matches(source, ":"))),
            OBSERVER: pc.binary_join_element_wise(*where_seen, " "),
        }
    )


def _flags(rows: Rows, packets: Array, size: Array, v6: Array) -> Array:
    """AWS logs ACK only with SYN, so a session reads as SYN+FIN. This adds ACK where it must have come."""
    flags = rows.number("tcp-flags", most=255)
    carried_data = size > packets * np.where(v6, LARGEST_SYN[6], LARGEST_SYN[4])
    acked = ((packets > 1) & (has_flag(flags, FIN) | carried_data)) | ((packets > 2) & has_flag(flags, RST))
    flags = flags + ACK * (acked & ~has_flag(flags, ACK))
    return known_if(flags > 0, flags)
