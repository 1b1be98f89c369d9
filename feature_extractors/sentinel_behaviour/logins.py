"""Refused passwords, counted by sender, and the logins that follow them."""

from typing import NamedTuple

import numpy as np

from sentinel.kernels import Array, Record, find, helper, mix
from sentinel_behaviour.columns import LONG_SECONDS
from sentinel_behaviour.rows import END, FIN, RST
from sentinel_behaviour.tally import Tally, add, add_member, count, new_tally, share

PATIENCE = 8
"""Refusals that an open session may still make good by logging in."""
MOST_REFUSALS = 1000
GUESSING_SESSIONS, GUESSING_REFUSALS = 6, 15
"""For each recent login, so many of either are more than a person's slips."""
OVERLAP = 11_000_000
"""Microseconds after a login in which the sessions that ran beside it still get their rows."""
FAILED, ADMITTED, RETRIED, UNCLEAR, REFUSED = range(5)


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
    _note_refusals(logins, sender, row, dialogue)
    if dialogue.logged_in:
        _count_success(logins, sender, row, dialogue, out)
    else:
        _count_failure(logins.tally, sender, row, dialogue, out)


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
            sessions = add(tally, row.clock, mix(sender, UNCLEAR))
            out.login_unclear = sessions if sessions > admitted else 0
    elif dialogue.refusals > PATIENCE or (over and not dialogue.in_doubt):
        news = min(max(_passwords(dialogue) - dialogue.counted, 0), MOST_REFUSALS)
        dialogue.counted += news
        if news or row.event == END:
            group = add_member(tally, row.clock, mix(sender, FAILED), row.connection, news)
            out.login_failures, out.login_failed_sessions = group.weight, group.members
            out.login_failed_share = share(group.members, group.members + admitted)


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
    guessed = (
        refused.members >= GUESSING_SESSIONS * admitted or refused.weight >= GUESSING_REFUSALS * admitted
    )
    if entry and guessed and logins.began[entry] <= row.ts:
        dialogue.guesses, dialogue.guessing_began = min(refused.weight, 0xFFFF), logins.began[entry]
