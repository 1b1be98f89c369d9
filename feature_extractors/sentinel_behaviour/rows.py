"""The columns of a connection row that the kernels read, and their codes."""

import numpy as np

from sentinel.kernels import Record, helper

_FIELDS = {
    "i8": "connection clock start_clock sender_key receiver_key src_hi src_lo dst_hi dst_lo "
    "orig_bytes resp_bytes orig_packets resp_packets",
    "f8": "ts elapsed",
    "i4": "slot src_port dst_port turns solicited",
    "i1": "event trust login",
    "u1": "protocol opening orig_flags resp_flags",
    "?": "reversed broadcast zero_window unreachable",
}
READ = np.dtype([(name, kind) for kind, names in _FIELDS.items() for name in names.split()], align=True)
FAILED_LOGIN, GOOD_LOGIN = 1, 2
"""`login` is no column: it is what a log says of a connection's login, or 0."""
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
