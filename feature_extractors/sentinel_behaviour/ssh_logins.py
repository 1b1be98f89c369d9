"""Whether an SSH password was refused, told from the lengths of encrypted messages (RFC 4252).

Lengths are measured against the server's first message, which accepts the service and always holds
17 bytes. Success is 16 bytes shorter on the wire, and nothing else before a login is shorter at all.
A refusal counts only if the answer cannot hold a success and the request cannot be a public key.
"""

from sentinel.kernels import Array, Record, helper
from sentinel_behaviour.ssh_keys import ENCRYPTED, GREETING, agree, read_cleartext
from sentinel_behaviour.text import has_at, word

KEY_EXCHANGE, SERVICE, LOGGING_IN = range(3)

# Lengths beyond the acceptance's
SUCCESS = -16
SHORTEST_TRY = 16
SHORTEST_KEY = 96
"""An offer of an Ed25519 key. OpenSSH's client pads a password to about the same length."""
LONGEST_PADDED = 104
KEY_OVER_OPENING = 80
"""The most by which that offer is longer than the opening request, which holds the same user name."""
PROMPT = 16, 24
"""From "Password: " to about twice that."""
SESSION = 400
"""Only a banner, which comes with the first answer, is this long before a login."""
SLOW, LONGEST_PAUSE, PAUSE_STEP = 1_000_000, 4_200_000, 400_000
"""Microseconds. PAM holds a wrong password's answer back for a random time in this range."""

# Most clients wait for the acceptance, then ask for the login methods, and pad nothing. These differ.
ASKS_AT_ONCE, NEVER_ASKS, PADS_PASSWORDS = 1, 2, 3
DROPBEAR, PARAMIKO, OPENSSH = map(word, (b"ssh-2.0-dropbear", b"ssh-2.0-paramiko", b"ssh-2.0-openssh"))


@helper
def hear_ssh(dialogue: Record, from_client: bool, clock: int, data: Array) -> None:
    side = dialogue.client if from_client else dialogue.server
    if from_client and side.phase == GREETING:
        dialogue.habit = _habit(data)
    size = len(data) - read_cleartext(side, from_client, data)
    if not size or dialogue.client.phase != ENCRYPTED:
        return
    if from_client:
        _hear_request(dialogue, clock, size)
    elif dialogue.request:
        _hear_answer(dialogue, clock, size)


@helper
def _habit(version: Array) -> int:
    if has_at(version, 0, DROPBEAR):
        return ASKS_AT_ONCE
    return NEVER_ASKS if has_at(version, 0, PARAMIKO) else PADS_PASSWORDS * has_at(version, 0, OPENSSH)


@helper
def _hear_request(dialogue: Record, clock: int, size: int) -> None:
    if dialogue.stage == KEY_EXCHANGE:
        dialogue.stage, dialogue.deaf = SERVICE, not agree(dialogue)
        dialogue.requests = dialogue.habit == ASKS_AT_ONCE
    if dialogue.answer:
        dialogue.stage, dialogue.request, dialogue.answer = LOGGING_IN, 0, 0
    dialogue.request += size
    dialogue.asked_at = clock


@helper
def _hear_answer(dialogue: Record, clock: int, size: int) -> None:
    accept, request, follows = dialogue.accept_size, dialogue.request, dialogue.answer > 0
    dialogue.answer += size
    single = _is_one_message(dialogue, size)
    if size < accept:
        # The tail of a long message may be of any length.
        if size == accept + SUCCESS or (single and dialogue.stage == LOGGING_IN):
            _admit(dialogue)
    elif dialogue.stage == SERVICE:
        dialogue.in_doubt |= dialogue.habit == ASKS_AT_ONCE and not single
    elif follows:
        _hear_more(dialogue, size, single)
    elif request - accept < SHORTEST_TRY or (dialogue.in_doubt and _opens_channel(dialogue, size)):
        # The service asked for again, a prompt answered, or the session begun
        if not single:
            _admit(dialogue)
        elif request > accept + SUCCESS and size == dialogue.refusal_size != accept:
            _refuse(dialogue, clock)
    else:
        dialogue.requests = min(dialogue.requests + 1, 100)
        if dialogue.requests == 1:
            _hear_first_answer(dialogue, clock, size, single)
        else:
            _hear_later_answer(dialogue, clock, size, single)


@helper
def _is_one_message(dialogue: Record, size: int) -> bool:
    """Whether a segment is too short, or of the wrong length, to be a success along with something else."""
    accept, success = dialogue.accept_size, dialogue.accept_size + SUCCESS
    pairs_differ = success % dialogue.block != 0
    return bool((size - success) % dialogue.block == 0 and size < success + accept * (1 + pairs_differ))


@helper
def _opens_channel(dialogue: Record, size: int) -> bool:
    padded_up = (dialogue.accept_size + SUCCESS) % dialogue.block == 0
    return bool(padded_up and size == dialogue.accept_size == dialogue.request - SHORTEST_TRY)


@helper
def _hear_first_answer(dialogue: Record, clock: int, size: int, single: bool) -> None:
    """The first request mostly asks for the methods, and its answer may come with a banner."""
    dialogue.first_request, dialogue.in_doubt = dialogue.request, not single
    if single:
        dialogue.refusal_size = size
    if SHORTEST_TRY + 8 * (dialogue.block == 8) < dialogue.request - dialogue.accept_size < SHORTEST_KEY:
        if single and dialogue.habit == NEVER_ASKS:
            _refuse(dialogue, clock)
        elif single or clock - dialogue.asked_at >= SLOW:
            dialogue.unclear = 1


@helper
def _hear_later_answer(dialogue: Record, clock: int, size: int, single: bool) -> None:
    beyond = dialogue.request - dialogue.accept_size
    if dialogue.requests == 2:  # it went on to try something, so it had only asked for the methods
        dialogue.unclear = 0
    if not single:
        # After a key, this is the server asking for its signature.
        if beyond < SHORTEST_KEY or size > max(SESSION, dialogue.request):
            _admit(dialogue)
        dialogue.in_doubt = True
        return
    slow = clock - dialogue.asked_at >= SLOW
    dialogue.in_doubt = False
    if not dialogue.refusal_size or (slow and not dialogue.slow_refusals and dialogue.requests > 2):
        dialogue.refusal_size = size
    if size != dialogue.refusal_size:  # a prompt, or the server hanging up
        return
    if beyond < SHORTEST_KEY:
        certain = slow or not _may_be_first_prompt(dialogue, size)
    elif dialogue.habit == PADS_PASSWORDS and beyond == (
        LONGEST_PADDED if dialogue.block == 8 else SHORTEST_KEY
    ):
        certain = dialogue.request - dialogue.first_request > KEY_OVER_OPENING
        if slow and not certain and clock - dialogue.asked_at < LONGEST_PAUSE:
            dialogue.paused += 1
            dialogue.pauses |= 1 << (clock - dialogue.asked_at - SLOW) // PAUSE_STEP
    elif slow:
        certain = False
    else:
        return
    if certain:
        _refuse(dialogue, clock)
    else:
        dialogue.unclear += 1


@helper
def _may_be_first_prompt(dialogue: Record, size: int) -> bool:
    """Keyboard-interactive starts with a longer request than the opening. Its prompt may go unanswered."""
    started = dialogue.request - dialogue.first_request >= SHORTEST_TRY
    untried = not dialogue.refusals and not dialogue.unclear
    return bool(started and untried and PROMPT[0] <= size - dialogue.accept_size <= PROMPT[1])


@helper
def _hear_more(dialogue: Record, size: int, single: bool) -> None:
    """Before a login the server speaks twice running only after a banner, or to hang up."""
    if dialogue.requests <= 1 and single:
        dialogue.refusal_size = size
        return
    long_banner = dialogue.requests <= 1 and dialogue.answer - size >= SESSION
    if (size > SESSION or dialogue.in_doubt) and not long_banner:
        _admit(dialogue)


@helper
def _refuse(dialogue: Record, clock: int) -> None:
    dialogue.refusals += 1
    dialogue.slow_refusals += clock - dialogue.asked_at >= SLOW


@helper
def _admit(dialogue: Record) -> None:
    """A prompt, or a method that the server turned down, can pass for a quick refusal: forgive those."""
    beyond = dialogue.request - dialogue.accept_size
    dialogue.logged_in, dialogue.by_key = True, beyond > LONGEST_PADDED
    quick = dialogue.refusals - dialogue.slow_refusals
    by_password = SHORTEST_TRY <= beyond <= LONGEST_PADDED
    dialogue.refusals -= min(quick, 1) if by_password and not dialogue.slow_refusals else quick
