"""Reads each connection's first payload in step with its rows, and counts what it shows."""

import numpy as np

from sentinel.kernels import Array, Record, helper, kernel, parser
from sentinel_behaviour import columns as c
from sentinel_behaviour.http_requests import hear_request
from sentinel_behaviour.logins import Logins, count_logged_login, count_login
from sentinel_behaviour.rows import END
from sentinel_behaviour.sessions import Sessions, count_session
from sentinel_behaviour.ssh_logins import hear_ssh
from sentinel_behaviour.text_logins import hear_text

_OPENINGS = np.array([[*opening.ljust(4, b"\0"), len(opening), kind] for opening, kind in c.OPENINGS.items()])


@kernel
def follow_dialogues(
    logins: Logins,
    sessions: Sessions,
    batch: tuple[Array, Array],
    payload: tuple[Array, Array],
    by_slot: tuple[Array, Array],
    out: Array,
) -> None:
    """`batch` has the rows, and what a log says of each one's login.

    `by_slot` has the dialogues, which stop at the last slot with payload, and the sessions.
    """
    (rows, told), (chunks, data), (dialogues, before) = batch, payload, by_slot
    next_chunk = 0
    for i in range(len(rows) + 1):
        while next_chunk < len(chunks) and chunks[next_chunk].row <= i:
            chunk = chunks[next_chunk]
            _hear(dialogues[chunk.slot], chunk, data[chunk.offset :][: chunk.size])
            next_chunk += 1
        if i == len(rows):
            break
        row = rows[i]
        slot = row.slot if row.slot < len(dialogues) else 0  # slot 0 is the blank
        if row.trust:
            count_session(sessions, row, dialogues[slot], before[row.slot], out[i])
            if dialogues[slot].protocol >= c.SSH:
                count_login(logins, row, dialogues[slot], out[i])
            elif told[i] and row.event == END:
                count_logged_login(logins, row, told[i], out[i])
        if row.event == END and dialogues[slot].protocol:
            dialogues[slot] = dialogues[0]


@helper
def _hear(dialogue: Record, chunk: Record, data: Array) -> None:
    if dialogue.protocol == c.UNKNOWN:
        dialogue.protocol = _recognise(chunk.lead)
    dialogue.deaf |= chunk.gap > 0
    if dialogue.deaf or dialogue.logged_in:
        return
    if chunk.from_originator:
        dialogue.client_bytes += len(data)
    else:
        dialogue.server_bytes += len(data)
    if dialogue.protocol == c.SSH:
        hear_ssh(dialogue, chunk.from_originator, chunk.clock, data)
    elif dialogue.protocol > c.SSH:
        hear_text(dialogue, chunk.from_originator, data)
    elif dialogue.protocol == c.HTTP and chunk.from_originator:
        hear_request(dialogue, data)


@parser
def _recognise(lead: int) -> int:
    for opening in _OPENINGS:
        same = 0
        while same < opening[4] and lead >> 24 - 8 * same & 0xFF == opening[same]:
            same += 1
        if same == opening[4]:
            return int(opening[5])
    return c.OTHER
