"""The codes in a connection row, and its two sides."""

from sentinel.kernels import Record, helper

FAILED_LOGIN, GOOD_LOGIN = 1, 2
"""What a log says of a connection's login, or 0."""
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
