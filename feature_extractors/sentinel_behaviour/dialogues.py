"""Whether a login was refused, read from the first payload of SSH, FTP, SMTP, POP3 and telnet.

SSH hides the answer but not its length. Once the keys are agreed the server accepts the service;
of the messages that can follow before a login, only the one for success is shorter than that.
"""

import numpy as np

from sentinel.kernels import Array, Record, helper, parser
from sentinel_behaviour import columns as c

DIALOGUE = np.dtype(
    [
        *((name, "i4") for name in ("refusals", "counted", "accept_size", "refusal_size", "repeats")),
        ("protocol", "u1"),
        ("stage", "u1"),
        ("asked", "u1"),  # how the client has asked to log in, if a reply is due
        ("logged_in", "?"),
        ("settled", "?"),  # the session is counted among its sender's
    ],
    align=True,
)
KEY_EXCHANGE, KEYS_AGREED, SERVICE_ASKED, FIRST_ANSWER, ANSWERING = range(5)
BY_PASS, BY_AUTH = 1, 2
NEW_KEYS = 21
LONGER_THAN_A_REFUSAL = 400

_OPENINGS = np.array([[*opening.ljust(4, b"\0"), len(opening), kind] for opening, kind in c.OPENINGS.items()])
# Lower case, since text is folded as it is compared.
PASS, AUTH, POP_NO, POP_YES, FTP_NO, FTP_YES, SMTP_NO, SMTP_YES, TELNET_NO = (
    np.frombuffer(text, np.uint8)
    for text in (b"pass ", b"auth ", b"-err", b"+ok", b"530", b"230", b"535", b"235", b"login incorrect")
)
TELNET_ASKS, TELNET_YES = (np.frombuffer(text, np.uint8) for text in (b"password", b"last login"))
PROMPT_ENDS = tuple(b"$#%>")


@helper
def hear(dialogue: Record, from_client: bool, gap: int, data: Array) -> None:
    if dialogue.protocol == c.UNKNOWN:
        dialogue.protocol = _recognise(data)
    if gap:  # the success may be what is missing
        dialogue.protocol, dialogue.refusals = c.OTHER, dialogue.counted
    if dialogue.protocol == c.OTHER or dialogue.logged_in:
        return
    if dialogue.protocol == c.SSH:
        if from_client:
            _hear_ssh_client(dialogue, data)
        else:
            _hear_ssh_server(dialogue, len(data))
    elif from_client:
        if _has_line(data, PASS):
            dialogue.asked = BY_PASS
        elif dialogue.protocol == c.CODED and _has_line(data, AUTH):
            dialogue.asked = BY_AUTH
    elif dialogue.asked or dialogue.protocol == c.TELNET:
        _hear_text_server(dialogue, data)


@parser
def _recognise(data: Array) -> int:
    for opening in _OPENINGS:
        same = 0
        while same < min(opening[4], len(data)) and data[same] == opening[same]:
            same += 1
        if same == opening[4]:
            return int(opening[5])
    return c.OTHER


@helper
def _hear_text_server(dialogue: Record, data: Array) -> None:
    if dialogue.asked == BY_AUTH:
        refused, dialogue.logged_in = _has_line(data, SMTP_NO), _has_line(data, SMTP_YES)
    elif dialogue.protocol == c.CODED:
        refused, dialogue.logged_in = _has_line(data, FTP_NO), _has_line(data, FTP_YES)
    elif dialogue.protocol == c.POP:
        refused, dialogue.logged_in = _has_line(data, POP_NO), _has_line(data, POP_YES)
    else:
        # Only after a password: before it, the server echoes whatever the client types.
        refused, answering = _has_line(data, TELNET_NO), dialogue.stage == ANSWERING
        dialogue.logged_in = answering and not refused and (_has_line(data, TELNET_YES) or _is_prompt(data))
        if refused or _has_line(data, TELNET_ASKS):
            dialogue.stage = FIRST_ANSWER if refused else ANSWERING
    if refused:
        dialogue.refusals += 1
        dialogue.asked = 0


@parser
def _is_prompt(data: Array) -> bool:
    last = len(data) - 1 - (len(data) > 1 and data[-1] == 32)
    return last >= 0 and data[last] in PROMPT_ENDS


@parser
def _has_line(data: Array, start: Array) -> bool:
    """Whether a line begins with `start`, in any letter case."""
    for at in range(len(data) - len(start) + 1):
        if at == 0 or data[at - 1] == 10:
            same = 0
            while same < len(start) and data[at + same] | 0x20 == start[same]:
                same += 1
            if same == len(start):
                return True
    return False


@helper
def _hear_ssh_client(dialogue: Record, data: Array) -> None:
    if dialogue.stage == KEY_EXCHANGE:
        end = _new_keys_end(data)
        if end:
            dialogue.stage = SERVICE_ASKED if end < len(data) else KEYS_AGREED
    elif dialogue.stage == KEYS_AGREED:
        dialogue.stage = SERVICE_ASKED
    elif dialogue.stage == FIRST_ANSWER and dialogue.refusals:
        dialogue.stage = ANSWERING


@parser
def _new_keys_end(data: Array) -> int:
    """Where the last cleartext message ends, or 0. It is a length, a padding length and its one byte."""
    for at in range(len(data) - 5):
        if (
            data[at + 5] == NEW_KEYS
            and data[at + 4] + 2 == data[at + 3]
            and not data[at] | data[at + 1] | data[at + 2]
        ):
            return int(at + 4 + data[at + 3])
    return 0


@helper
def _hear_ssh_server(dialogue: Record, size: int) -> None:
    if dialogue.stage == SERVICE_ASKED:
        dialogue.stage, dialogue.accept_size = FIRST_ANSWER, size
    elif dialogue.stage >= FIRST_ANSWER:
        # The first answer may come with a banner. Later, a long message is the session itself.
        is_long = size > LONGER_THAN_A_REFUSAL and dialogue.stage == ANSWERING
        dialogue.logged_in = size < dialogue.accept_size or is_long
        # Prompts are answers too, so count only repeats of one size: at worst that counts too few.
        if size == dialogue.refusal_size:
            dialogue.repeats += 1
        elif not dialogue.repeats and (size != dialogue.accept_size or not dialogue.refusal_size):
            dialogue.refusal_size = size
        dialogue.refusals = max(1, dialogue.repeats)
