"""Whether a password was refused, read from the replies of FTP, SMTP, POP3 and telnet."""

from sentinel.kernels import Array, Record, helper, parser
from sentinel_behaviour import columns as c
from sentinel_behaviour.text import NEWLINE, any_within, has_at, line_of, which_at, word, words

ORDINARY, BY_PASS, BY_AUTH = range(3)
"""What a command is, and so what its reply means. `queue` has two bits for each that awaits its reply."""
LONGEST_QUEUE = 30

USER, AUTH = word(b"user "), word(b"auth ")
PASSWORDS, GUESTS = words(b"pass ", b"apop "), words(b"anonymous", b"ftp\r")
MECHANISMS = words(
    b"plain", b"login", b"cram-", b"digest-", b"scram-", b"xoauth", b"oauth", b"ntlm", b"gssapi"
)
YES, NO, MORE = 1, 2, 3
POP_REPLIES, FTP_REPLIES = words(b"+ok", b"-err", b"+"), words(b"230", b"530")
SMTP_REPLIES = words(b"235", b"535", b"334")
# A right password is turned away too, by a full server, a locked mailbox or for want of TLS.
OTHER_CAUSES = words(
    *(b"maximum", b"too many", b"no more than", b"limit", b"lock", b"in use", b"in-use", b"busy", b"later"),
    *(b"temporar", b"[sys/", b"delay", b"tls", b"ssl", b"secure", b"encrypt", b"mechanism", b"support"),
)
BLAME = words(
    *(b"[auth]", b"incorrect", b"invalid", b"wrong", b"bad ", b"password", b"authenticat", b"credential"),
    *(b"login fail", b"logon fail", b"not logged in", b"cannot log in", b"access denied"),
)
BARE = 16
"""A refusal of no more bytes than this gives no cause, so it has its usual meaning."""
TELNET_ASKS, TELNET_NO, TELNET_YES = words(b"password"), word(b"login incorrect"), word(b"last login")
PROMPT_ENDS = tuple(b"$#%>")
SPACE, DIGITS = 0x20, (0x30, 0x39)


@parser
def hear_text(dialogue: Record, from_client: bool, data: Array) -> None:
    if dialogue.protocol == c.TELNET:
        if not from_client:
            _hear_telnet(dialogue, data)
        return
    side, start = dialogue.client if from_client else dialogue.server, 0
    if from_client and not (
        dialogue.line or dialogue.queue
    ):  # a mail's text, say, gets no reply for each line
        dialogue.queued = 0
    dialogue.line = from_client
    while start < len(data) and not dialogue.logged_in:
        end = start
        while end < len(data) and data[end] != NEWLINE:
            end += 1
        if not side.at:  # not the rest of a line that began in an earlier segment
            if from_client:
                _hear_command(dialogue, data[start:end])
            else:
                _hear_reply(dialogue, data[start:end])
        side.at, start = end == len(data), end + 1


@helper
def _hear_command(dialogue: Record, line: Array) -> None:
    meaning, mechanism = ORDINARY, 0
    if dialogue.asked:  # the server has asked for more
        meaning, mechanism, dialogue.asked = BY_AUTH, dialogue.mechanism, 0
    elif has_at(line, 0, USER):  # many FTP clients try a guest's name first, whose password means nothing
        dialogue.anonymous = which_at(line, len(USER), GUESTS) > 0
    elif has_at(line, 0, AUTH):
        meaning, mechanism = BY_AUTH, len(PASSWORDS) + 1 + which_at(line, len(AUTH), MECHANISMS)
    elif not dialogue.anonymous:
        mechanism = which_at(line, 0, PASSWORDS)
        meaning = BY_PASS if mechanism else ORDINARY
    if meaning:
        dialogue.mechanism = mechanism
    if dialogue.queued < LONGEST_QUEUE:
        dialogue.queue |= meaning << 2 * dialogue.queued
        dialogue.queued += 1


@parser
def _hear_reply(dialogue: Record, line: Array) -> None:
    meaning = dialogue.queue & 3
    if dialogue.protocol == c.POP:
        outcome = which_at(line, 0, POP_REPLIES)
        is_last = outcome > 0
    else:
        outcome = which_at(line, 0, SMTP_REPLIES) if meaning == BY_AUTH else which_at(line, 0, FTP_REPLIES)
        is_last = len(line) > 3 and DIGITS[0] <= line[0] <= DIGITS[1] and line[3] in (SPACE, 13)
    if meaning and outcome == NO:  # the cause may be on any line of a long reply
        dialogue.excused |= any_within(line, OTHER_CAUSES)
        dialogue.blamed |= len(line) <= BARE or any_within(line, BLAME) or line[2] == SMTP_REPLIES[1, 2]
    if not is_last or not dialogue.queued:
        return
    dialogue.queue, dialogue.queued = dialogue.queue >> 2, dialogue.queued - 1
    if meaning and outcome == MORE:
        dialogue.asked = 1
    elif meaning and outcome:
        _settle(dialogue, outcome == YES)


@helper
def _settle(dialogue: Record, admitted: bool) -> None:
    refused, bit = dialogue.blamed and not dialogue.excused, 1 << dialogue.mechanism
    dialogue.unclear += not (admitted or dialogue.blamed or dialogue.excused)
    dialogue.blamed = dialogue.excused = False
    if admitted or refused:
        # A client that falls back to another mechanism is still on the same password.
        dialogue.refusals += refused - (dialogue.refusals > 0 and not dialogue.mechanisms & bit)
        dialogue.mechanisms |= bit
        dialogue.logged_in = admitted


@helper
def _hear_telnet(dialogue: Record, data: Array) -> None:
    """Only the answer to a password counts: before one, the server echoes whatever the client types."""
    if dialogue.asked and line_of(data, TELNET_NO):
        dialogue.refusals += 1
        dialogue.asked = 0
    elif dialogue.asked and (line_of(data, TELNET_YES) or _is_prompt(data)):
        dialogue.logged_in = True
    if any_within(data, TELNET_ASKS):
        dialogue.asked = 1


@parser
def _is_prompt(data: Array) -> bool:
    last = len(data) - 1 - (len(data) > 1 and data[-1] == SPACE)
    return last >= 0 and data[last] in PROMPT_ENDS
