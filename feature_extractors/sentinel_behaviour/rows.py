"""The columns of a connection row that the kernels read, and their codes."""

from sentinel.kernels import Record, helper

READ = (
    "event", "connection", "slot", "clock", "start_clock", "ts", "elapsed", "trust", "protocol",
    "sender_key", "receiver_key", "src_hi", "src_lo", "src_port", "dst_hi", "dst_lo", "dst_port",
    "reversed", "broadcast", "orig_bytes", "resp_bytes", "orig_packets", "resp_packets",
    "opening", "orig_flags", "resp_flags", "turns", "zero_window", "unreachable", "solicited",
)  # fmt: skip
START, UPDATE, END = range(3)
ICMP, TCP, UDP = 1, 6, 17
FIN, SYN, RST, ACK = 1, 2, 4, 16


@helper
def sent(row: Record) -> tuple[int, int, int]:
    """The sender's packets, payload bytes and TCP flags."""
    if row.reversed:
        return row.resp_packets, row.resp_bytes, row.resp_flags
    return row.orig_packets, row.orig_bytes, row.orig_flags


@helper
def received(row: Record) -> tuple[int, int, int]:
    """The same of the other end."""
    if row.reversed:
        return row.orig_packets, row.orig_bytes, row.orig_flags
    return row.resp_packets, row.resp_bytes, row.resp_flags
