"""The records that the tracker's kernels share. Times are in microseconds."""

import numpy as np

SECOND = 1_000_000

START, UPDATE, END = range(3)
EVENTS = ("start", "update", "end")
STATES = ("S0", "S1", "SF", "REJ", "S2", "S3", "RSTO", "RSTR", "RSTOS0", "RSTRH", "SH", "SHR", "OTH")
S0, S1, SF, REJ, S2, S3, RSTO, RSTR, RSTOS0, RSTRH, SH, SHR, OTH = range(len(STATES))
ORIGINATOR, RESPONDER = 0, 1
OFFERS = 4

CONNECTION = np.dtype(
    [
        ("id", "i8"),
        ("ts", "i8"),
        ("born", "i8"),  # this and the next three are on the steady clock
        ("last", "i8"),
        ("until", "i8"),  # the last packet before both sides had closed
        ("due", "i8"),  # when its timer fires
        ("src_hi", "i8"),
        ("src_lo", "i8"),
        ("dst_hi", "i8"),
        ("dst_lo", "i8"),
        ("turn_began", "i8"),  # the first and the latest new payload of the current turn
        ("turn_last", "i8"),
        ("reported", "i8"),  # packets at the last snapshot; -1 owes an update
        ("entry", "i4"),  # in the table of keys
        ("next", "i4"),  # in a timer queue, or in the free list
        ("payload_limit", "i4"),
        ("lead", "u4"),  # the first four bytes of payload
        ("offers", "u4", (OFFERS,)),  # the numbers that the server's SYN-ACKs ask the client to acknowledge
        ("first_ack", "u4"),  # the first number that the client acknowledged, or 0
        ("head_start", "i4"),  # how long before `born` a SYN that was stored late is dated
        ("turns", "i4"),
        ("turn_segments", "i4"),
        ("solicited", "i4"),
        ("urgent", "i4"),
        ("bad_fragments", "i4"),
        ("src_port", "u2"),
        ("dst_port", "u2"),
        ("protocol", "u1"),
        ("opening", "u1"),
        ("opener", "u1"),  # the side that sent the first packet
        ("speaker", "u1"),  # the side that sent the latest new payload
        ("leader", "u1"),  # the side that `lead` is from
        ("lead_size", "u1"),
        ("undecided", "?"),  # `lead` is still to be compared with the openings
        ("offer_count", "u1"),
        ("offers_direct", "?"),  # they came outside any tunnel
        ("first_ack_direct", "?"),
        ("subnet_broadcast", "?"),  # every packet so far was one
        ("greeted", "?"),
        ("zero_window", "?"),
        ("one_way", "?"),
        ("established", "?"),
        ("verified", "?"),
        ("unreachable", "?"),
    ],
    align=True,
)

SIDE = np.dtype(
    [
        ("packets", "i8"),
        ("reported", "i8"),
        ("base", "i8"),  # the sequence number of its SYN, seen or supposed
        ("top", "i8"),  # the furthest that it has sent, counted from `base`; without TCP, its bytes
        ("acked", "i8"),
        ("stray", "i8"),  # the latest position that was too far from the stream to be believed
        ("passed", "i8"),  # the stream position up to which payload is given or given up on
        ("given", "i8"),  # where the last chunk ended
        ("held", "i4"),  # its first segment that came early
        ("held_count", "i4"),
        ("bounced", "i4"),  # its packets that an ICMP error has answered
        ("state", "u1"),
        ("flags", "u1"),  # every TCP flag that it has sent
        ("doubt", "u1"),  # how many more packets must agree with `stray`
        ("stray_is_ack", "?"),
        ("fin_counted", "?"),  # its FIN takes up one of the positions
        ("took_part", "?"),  # it sent something other than a reset
    ],
    align=True,
)

SNAPSHOT = np.dtype(
    [
        *((name, "f8") for name in ("time", "ts", "elapsed", "unanswered_seconds")),
        *((name, "i8") for name in ("clock", "start_clock", "connection", "new_packets")),
        *((name, "i8") for name in ("src_hi", "src_lo", "dst_hi", "dst_lo", "sender_key", "receiver_key")),
        *((name, "i8") for name in ("orig_bytes", "resp_bytes", "orig_packets", "resp_packets")),
        *((name, "i4") for name in ("slot", "turns", "solicited", "urgent_packets", "bad_fragments")),
        *((name, "i4") for name in ("src_port", "dst_port", "unanswered_segments")),
        *((name, "i1") for name in ("event", "state", "trust")),
        *((name, "u1") for name in ("protocol", "opening", "orig_flags", "resp_flags")),
        *((name, "?") for name in ("reversed", "verified", "greeted", "unreachable", "one_way", "broadcast")),
        ("zero_window", "?"),
    ],
    align=True,
)

CHUNK = np.dtype(
    [
        ("connection", "i8"),
        ("position", "i8"),  # in the stream of one direction
        ("clock", "i8"),  # when it was given, on the steady clock
        ("gap", "i8"),  # bytes missing just before it
        ("slot", "i4"),
        ("row", "i4"),  # how many of the batch's rows come before it
        ("offset", "i4"),  # in the batch's payload bytes
        ("size", "i4"),
        ("lead", "u4"),
        ("port", "u2"),
        ("protocol", "u1"),
        ("lead_size", "u1"),
        ("from_originator", "?"),
    ],
    align=True,
)

PROGRESS = np.dtype(
    [
        ("clock", "i8"),  # packet time, made steady: it never steps back
        ("skew", "i8"),  # clock minus packet time
        ("other_skew", "i8"),
        ("seed", "i8"),
        ("connections", "i8"),
        ("slots_used", "i8"),
        ("free_slot", "i8"),
        ("cells_used", "i8"),
        ("free_cell", "i8"),
        ("evicted", "i8"),
        ("steps_back", "i8"),
        # How full the output buffers are
        ("rows", "i8"),
        ("chunks", "i8"),
        ("bytes", "i8"),
    ]
)
