"""Refused logins, counted by sender."""

from sentinel.kernels import Array, Record, helper, kernel, mix
from sentinel_behaviour.dialogues import hear
from sentinel_behaviour.rows import END, FIN, RST
from sentinel_behaviour.tally import Tally, add, add_member, count, share

PATIENCE = 8
"""Refusals that an open session may still make good by logging in: a few keys and a few slips."""
MOST_REFUSALS = 1000
REFUSED, ADMITTED = 0, 1


@kernel
def follow_logins(tally: Tally, rows: Array, chunks: Array, data: Array, by_slot: Array, out: Array) -> None:
    """Slot 0 of `by_slot` is the blank."""
    next_chunk = 0
    for i in range(len(rows) + 1):
        while next_chunk < len(chunks) and chunks[next_chunk].row <= i:
            chunk = chunks[next_chunk]
            hear(by_slot[chunk.slot], chunk.from_originator, chunk.gap, data[chunk.offset :][: chunk.size])
            next_chunk += 1
        if i < len(rows) and by_slot[rows[i].slot].protocol:
            row = rows[i]
            if row.trust:
                _count(tally, row, by_slot[row.slot], out[i])
            if row.event == END:
                by_slot[row.slot] = by_slot[0]


@helper
def _count(tally: Tally, row: Record, dialogue: Record, out: Record) -> None:
    refused, admitted = (
        mix(mix(row.sender_key, row.trust), REFUSED),
        mix(mix(row.sender_key, row.trust), ADMITTED),
    )
    if dialogue.logged_in:
        if not dialogue.settled:
            add(tally, row.clock, admitted)
        dialogue.settled = True
        return
    over = row.event == END or (row.orig_flags | row.resp_flags) & (FIN | RST)
    if not dialogue.refusals or not (over or dialogue.refusals > PATIENCE):
        return
    news = min(dialogue.refusals - dialogue.counted, MOST_REFUSALS)
    dialogue.counted = dialogue.refusals
    if news or row.event == END:
        group = add_member(tally, row.clock, refused, row.connection, news)
        out.login_failures, out.login_failed_sessions = group.weight, group.members
        out.login_failed_share = share(group.members, group.members + count(tally, row.clock, admitted))
