"""What is remembered of a connection whose payload is read."""

import numpy as np

CLEARTEXT = np.dtype(
    [
        ("ciphers", "i8"),  # the client's in order of preference; the server's as a set of bits
        ("macs", "i8"),
        ("name", "u4"),  # a hash of the name being read
        ("at", "i4"),  # how much of the packet, or of the version line, has been read
        ("size", "i4"),
        ("list_left", "i4"),
        ("field", "i2"),
        ("kind", "i2"),
        ("phase", "i2"),
    ],
    align=True,
)
"""One side of an SSH connection, until it starts to encrypt."""

DIALOGUE = np.dtype(
    [
        ("client", CLEARTEXT),
        ("server", CLEARTEXT),
        ("asked_at", "i8"),
        ("queue", "i8"),
        ("logged_in_at", "i8"),  # the clock of the first row that showed the login
        ("guessing_began", "f8"),
        ("guesses", "i4"),  # the sender's refused passwords, if this login followed guessing
        ("body_left", "i4"),  # of an HTTP request
        *((name, "i2") for name in ("client_bytes", "server_bytes")),
        # Refused passwords; those that SSH refused slowly; and tries that may not have been passwords
        *((name, "i2") for name in ("refusals", "slow_refusals", "unclear")),
        *((name, "i2") for name in ("counted", "noted")),  # the refusals already added to each tally
        *((name, "i2") for name in ("request", "first_request", "answer", "refusal_size", "mechanisms")),
        *((name, "i2") for name in ("protocol", "stage", "asked", "requests", "matched", "line")),
        *((name, "i2") for name in ("accept_size", "block", "habit")),
        *((name, "i2") for name in ("queued", "mechanism")),
        # Tries of a key's length that were refused slowly, and a bit for each length of pause among them
        *((name, "i2") for name in ("paused", "pauses")),
        ("in_doubt", "?"),  # the last answer may have held a success
        *((name, "?") for name in ("blamed", "excused")),  # what the refusal being read gives as its cause
        ("anonymous", "?"),
        ("logged_in", "?"),
        ("by_key", "?"),
        ("settled", "?"),  # the login is counted among its sender's
        ("deaf", "?"),  # nothing more can be learnt from the payload
    ],
    align=True,
)
