"""Whether a password was refused, read from the replies of FTP, SMTP, POP3 and telnet."""

from sentinel.kernels import Array, Record, helper, parser
from sentinel_behaviour import columns as c
from sentinel_behaviour.text import contains, has_at, line_of, lower, word

BY_PASS, BY_AUTH = 1, 2

USER, PASS, AUTH = map(word, (b"user ", b"pass ", b"auth "))
ANONYMOUS, FTP = word(b"anonymous"), word(b"ftp\r")
POP_NO, POP_YES, FTP_NO, FTP_YES = map(word, (b"-err", b"+ok", b"530", b"230"))
SMTP_NO, SMTP_YES = word(b"535"), word(b"235")
TELNET_ASKS, TELNET_NO, TELNET_YES = map(word, (b"password", b"login incorrect", b"last login"))
PROMPT_ENDS = tuple(b"$#%>")
# A right password is turned away too, by a full FTP server or a locked mailbox (RFC 2449, RFC 3206).
FULL, BUSY, IN_USE = map(word, (b"maximum number", b"too many connections", b"[in-use"))
BROKEN, TOO_SOON = word(b"[sys/"), word(b"[login-delay")


@helper
def hear_text(dialogue: Record, from_client: bool, data: Array) -> None:
    if dialogue.protocol == c.TELNET:
        if not from_client:
            _hear_telnet(dialogue, data)
    elif from_client:
        _hear_command(dialogue, data)
    elif dialogue.asked:
        _hear_reply(dialogue, data)


@parser
def _hear_command(dialogue: Record, data: Array) -> None:
    name, mechanism = line_of(data, USER), line_of(data, AUTH)
    if name:  # many FTP clients try this first, and its password means nothing
        dialogue.anonymous = has_at(data, name, ANONYMOUS) or has_at(data, name, FTP)
    if line_of(data, PASS):
        dialogue.asked = 0 if dialogue.anonymous else BY_PASS
    elif 0 < mechanism < len(data) and dialogue.protocol == c.CODED:
        # A mail client that falls back to another mechanism is still on the same password.
        bit = 1 << (lower(data[mechanism]) & 7)
        if dialogue.just_refused and not dialogue.mechanisms & bit:
            dialogue.refusals -= 1
        dialogue.mechanisms |= bit
        dialogue.asked, dialogue.just_refused = BY_AUTH, False


@helper
def _hear_reply(dialogue: Record, data: Array) -> None:
    if dialogue.asked == BY_AUTH:
        refused, admitted = line_of(data, SMTP_NO), line_of(data, SMTP_YES)
    elif dialogue.protocol == c.CODED:
        refused, admitted = line_of(data, FTP_NO), line_of(data, FTP_YES)
    else:
        refused, admitted = line_of(data, POP_NO), line_of(data, POP_YES)
    dialogue.logged_in = admitted > 0 and not refused
    if refused:
        dialogue.asked, dialogue.just_refused = 0, not _blames_no_password(data)
        dialogue.refusals += dialogue.just_refused


@helper
def _blames_no_password(data: Array) -> bool:
    full = contains(data, FULL) or contains(data, BUSY)
    return full or contains(data, IN_USE) or contains(data, BROKEN) or contains(data, TOO_SOON)


@helper
def _hear_telnet(dialogue: Record, data: Array) -> None:
    """Only the answer to a password counts: before one, the server echoes whatever the client types."""
    if dialogue.asked and line_of(data, TELNET_NO):
        dialogue.refusals += 1
        dialogue.asked = 0
    elif dialogue.asked and (line_of(data, TELNET_YES) or _is_prompt(data)):
        dialogue.logged_in = True
    if contains(data, TELNET_ASKS):
        dialogue.asked = BY_PASS


@parser
def _is_prompt(data: Array) -> bool:
    last = len(data) - 1 - (len(data) > 1 and data[-1] == 32)
    return last >= 0 and data[last] in PROMPT_ENDS
