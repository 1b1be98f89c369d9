"""Refused passwords, counted by sender, and the logins that follow them."""

from typing import NamedTuple

import numpy as np

from sentinel.kernels import Array, Record, find, helper, mix
from sentinel_behaviour.columns import LONG_SECONDS
from sentinel_behaviour.rows import END, FIN, GOOD_LOGIN, RST
from sentinel_behaviour.tally import Tally, add, add_member, count, new_tally, share

PATIENCE = 8
"""Refusals that an open session may still make good by logging in."""
MOST_REFUSALS = 1000
GUESSING_SESSIONS, GUESSING_REFUSALS = 6, 20
"""For each recent login, so many of either are more than a person's slips."""
PAUSE_LENGTHS = 3
"""A slow look-up of keys takes about as long each time, so this many lengths of pause are PAM's."""
DILUTED, LOW_SHARE = 100, 0.4
"""So many refusals are worth a look, even where most of the sender's sessions log in."""
SETTLED, OVERLAP = 4_000_000, 11_000_000
"""Between so many microseconds after a login, the sessions that ran beside it count too: by then they have
had their rows, and the honest ones have logged in."""
FAILED, ADMITTED, RETRIED, UNCLEAR, REFUSED, PAUSES, PAUSED = range(7)


class Logins(NamedTuple):
    tally: Tally
    began: Array
    """By entry of the tally's table: when the first session of a sender's run of refusals started."""


def new_logins() -> Logins:
    tally = new_tally(LONG_SECONDS)
    return Logins(tally, np.zeros(len(tally.table.entries)))


@helper
def count_login(logins: Logins, row: Record, dialogue: Record, out: Record) -> None:
    sender = mix(row.sender_key, row.trust)
    # Where the capture lacks some of the server's words, the success may be among them.
    if not dialogue.logged_in and row.resp_bytes > dialogue.server_bytes and dialogue.refusals <= PATIENCE:
        return
    if dialogue.paused and not dialogue.by_key:
        _weigh_pauses(logins.tally, sender, row, dialogue)
    _note_refusals(logins, sender, row, dialogue)
    if dialogue.logged_in:
        _count_success(logins, sender, row, dialogue, out)
    else:
        _count_failure(logins.tally, sender, row, dialogue, out)


@helper
def count_logged_login(logins: Logins, row: Record, told: int, out: Record) -> None:
    """A log does not tell a refused key from a refused password."""
    sender = mix(row.sender_key, row.trust)
    if told == GOOD_LOGIN:
        add(logins.tally, row.clock, mix(sender, ADMITTED))
    else:
        _count_unclear(logins.tally, sender, row, out)


@helper
def _count_unclear(tally: Tally, sender: int, row: Record, out: Record) -> None:
    sessions = add(tally, row.clock, mix(sender, UNCLEAR))
    out.login_unclear = sessions if sessions > count(tally, row.clock, mix(sender, ADMITTED)) else 0


@helper
def _weigh_pauses(tally: Tally, sender: int, row: Record, dialogue: Record) -> None:
    """Tries that may have been keys were passwords, if the sender's pauses vary as PAM's do."""
    key = mix(sender, PAUSES)
    for length in range(15):
        if dialogue.pauses >> length & 1:
            add_member(tally, row.clock, key, length << 1, 0)
    dialogue.pauses = 0
    if _group(tally, key).members >= PAUSE_LENGTHS:
        dialogue.refusals += dialogue.paused
        dialogue.slow_refusals += dialogue.paused
        dialogue.paused = 0


@helper
def _group(tally: Tally, key: int) -> Record:
    """Its `members` and `weight` are 0 if it has no items."""
    return tally.table.entries[find(tally.table, key)]


@helper
def _note_refusals(logins: Logins, sender: int, row: Record, dialogue: Record) -> None:
    """Every refusal so far, however its session will end."""
    if dialogue.refusals > dialogue.noted:
        key, news = mix(sender, REFUSED), min(_passwords(dialogue) - dialogue.noted, MOST_REFUSALS)
        first = add_member(logins.tally, row.clock, key, row.connection, max(news, 0)).items == 1
        entry = find(logins.tally.table, key)
        logins.began[entry] = row.ts if first else min(logins.began[entry], row.ts)
        dialogue.noted = dialogue.refusals


@helper
def _passwords(dialogue: Record) -> int:
    """A server that is slow to refuse one password is slow with all, so its quick answers were prompts."""
    return int(dialogue.slow_refusals or dialogue.refusals)


@helper
def _count_failure(tally: Tally, sender: int, row: Record, dialogue: Record, out: Record) -> None:
    over = row.event == END or (row.orig_flags | row.resp_flags) & (FIN | RST)
    admitted = count(tally, row.clock, mix(sender, ADMITTED))
    if not dialogue.refusals:
        if dialogue.unclear and row.event == END:
            _count_unclear(tally, sender, row, out)
            if dialogue.paused:
                add_member(tally, row.clock, mix(sender, PAUSED), row.connection, dialogue.paused)
    elif dialogue.refusals > PATIENCE or (over and not dialogue.in_doubt):
        news = min(max(_passwords(dialogue) - dialogue.counted, 0), MOST_REFUSALS)
        dialogue.counted += news
        if news or row.event == END:
            group = add_member(tally, row.clock, mix(sender, FAILED), row.connection, news)
            # The sessions that ended before their pauses proved to be PAM's count from then on.
            proven = _group(tally, mix(sender, PAUSES)).members >= PAUSE_LENGTHS
            earlier = _group(tally, mix(sender, PAUSED))
            out.login_failures = group.weight + proven * earlier.weight
            out.login_failed_sessions = sessions = group.members + proven * earlier.members
            out.login_failed_share = share(sessions, sessions + admitted)
            if group.weight >= DILUTED and out.login_failed_share < LOW_SHARE:
                out.login_unclear = group.members


@helper
def _count_success(logins: Logins, sender: int, row: Record, dialogue: Record, out: Record) -> None:
    tally = logins.tally
    if not dialogue.logged_in_at:
        dialogue.logged_in_at = row.clock
        add(tally, row.clock, mix(sender, ADMITTED))
    if dialogue.refusals and (not dialogue.settled or row.event == END):
        news = 0 if dialogue.settled else min(dialogue.refusals, MOST_REFUSALS)
        retried = add_member(tally, row.clock, mix(sender, RETRIED), row.connection, news)
        admitted = count(tally, row.clock, mix(sender, ADMITTED))
        out.login_retries = retried.weight
        out.login_retried_share = share(retried.members, max(admitted, retried.members))
    dialogue.settled = True
    if not dialogue.by_key and row.clock - dialogue.logged_in_at <= OVERLAP:
        _tell_of_guessing(logins, sender, row, dialogue)
    if dialogue.guesses:
        out.guesses_before_login, out.guessing_began = dialogue.guesses, dialogue.guessing_began


@helper
def _tell_of_guessing(logins: Logins, sender: int, row: Record, dialogue: Record) -> None:
    admitted = max(count(logins.tally, row.clock, mix(sender, ADMITTED)), 1)
    entry = find(logins.tally.table, mix(sender, REFUSED))
    refused = logins.tally.table.entries[entry]
    failed = _group(logins.tally, mix(sender, FAILED))
    sessions, refusals = failed.members, failed.weight + dialogue.refusals - dialogue.counted
    if row.clock - dialogue.logged_in_at >= SETTLED:
        sessions, refusals = refused.members - (dialogue.refusals > 0), refused.weight
    guessed = sessions >= GUESSING_SESSIONS * admitted or refusals >= GUESSING_REFUSALS * admitted
    if entry and guessed and logins.began[entry] <= row.ts:
        dialogue.guesses, dialogue.guessing_began = min(refused.weight, 0xFFFF), logins.began[entry]
