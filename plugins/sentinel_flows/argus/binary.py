"""Argus's binary files, through `ra`."""

import logging
import os
from collections.abc import Iterator
from typing import IO

import numpy as np

from sentinel import InputFile, Reading, SentinelError
from sentinel_flows.programs import find_program, output_of, plain_file
from sentinel_flows.streams import CUT
from sentinel_flows.text.header import Header, key
from sentinel_flows.text.lines import read_rows
from sentinel_flows.text.rows import WHOLE, Rows, floats

log = logging.getLogger(__name__)

FIRST_RECORD = 128
"""Bytes of the management record that a file starts with."""
FIELDS = {
    "stime": "StartTime",
    "dur": "Dur",
    "flgs": "Flgs",
    "proto": "Proto",
    "saddr": "SrcAddr",
    "sport": "Sport",
    "dir": "Dir",
    "daddr": "DstAddr",
    "dport": "Dport",
    "state": "State",
    "label": "Label",  # not last, where ra leaves out an empty field
    "spkts": "SrcPkts",
    "dpkts": "DstPkts",
    "sbytes": "SrcBytes",
    "dbytes": "DstBytes",
    "sappbytes": "SAppBytes",
    "dappbytes": "DAppBytes",
    "offset": "Offset",
}
"""What `ra` is asked for, and its title for each."""
OPTIONS = ("-X", "-nn", "-u", "-p", "6", "-Z", "b", "-L", "-1", "-c", "\t", "-s", *FIELDS, "-r", "-")
"""-X, which must come first, ignores the user's .rarc."""


def read_binary(file: InputFile, reading: Reading) -> Iterator[Rows]:
    command, last = [find_program("ra", "argus-client", file), *OPTIONS], 0
    with plain_file(file, reading) as stored:
        if os.fstat(stored.fileno()).st_size < FIRST_RECORD:  # on which ra would spin for ever
            raise SentinelError(f"{file.path} is cut short before its first flow.")
        with output_of(command, stored, file) as text:
            for rows in read_rows(text, Header(tuple(map(key, FIELDS.values())), "\t"), reading):
                last = max(last, int(np.nan_to_num(floats(rows.text("Offset"), WHOLE)).max()))
                yield rows
        if unread := _unread(stored, last):
            reading.skipped[CUT] += 1
            log.warning("%s is cut or damaged: ra cannot read its last %s bytes.", file.path, f"{unread:,}")


def _unread(stored: IO[bytes], at: int) -> int:
    """ra stops at damage without a word. This follows record lengths on from the last one printed."""
    end = os.fstat(stored.fileno()).st_size
    while at + 4 <= end:
        size = 4 * int.from_bytes(os.pread(stored.fileno(), 2, at + 2))
        if not 0 < size <= end - at:
            break
        at += size
    return max(end - at, 0)
