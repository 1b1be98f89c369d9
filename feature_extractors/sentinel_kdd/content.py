"""The 13 content features: cuts payload into lines and applies the rules.

Only counts leave this module. Lines are kept while they are incomplete, and no longer.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sentinel import Payload
from sentinel.kernels import Array, Record, grown, helper, kernel, parser
from sentinel_kdd.columns import CONTENT
from sentinel_kdd.rules import PORTS, RULES

NAMES = tuple(column.name for column in CONTENT)
STEPS = ("secret", "ask", "refuse", "admit", "as_admin", "as_guest", "root_prompt", "user_prompt", "port")
SECRET, ASK, REFUSE, ADMIT, AS_ADMIN, AS_GUEST, ROOT_PROMPT, USER_PROMPT, PORT = range(13, 13 + len(STEPS))
FAILED, LOGGED_IN, ROOT_SHELL, SU, ROOT, OUTBOUND, HOST_LOGIN, GUEST_LOGIN = 1, 2, 4, 5, 6, 10, 11, 12
OUT, ASKED, IN, ANY = range(4)
CLIENT, SERVER = 0, 1
SHELL, HTTP = list(PORTS).index("shell"), list(PORTS).index("http")

LINE = 160
"""The bytes of a line that are looked at."""
OPENS, ENDS, LEFT_OPEN = 1, 2, 3
IAC, SUBNEGOTIATE, SUBNEGOTIATED = 255, 250, 240
TEXT, AFTER_IAC, IN_OPTION, IN_SUBNEGOTIATION, DONE = range(5)

SESSION = np.dtype(
    [
        ("counts", "i4", (len(NAMES),)),
        ("first_host", "i8"),  # of the FTP PORT commands
        ("first_host_count", "i4"),
        ("length", "i4", (2,)),
        ("mode", "u1", (2,)),
        ("phase", "u1"),
        ("user", "u1"),
        ("secret", "?"),  # the client's next line is a password
        ("at_root_prompt", "?"),
    ],
    align=True,
)
PATTERN = np.dtype([(name, "i4") for name in ("rule", "phase", "effect", "start", "stop")])


class _Patterns(NamedTuple):
    protocol_of_port: Array
    bounds: Array
    """Where the patterns of each protocol and side start."""
    patterns: Array
    text: Array


def _compile_rules() -> _Patterns:
    protocol_of_port = np.zeros(1 << 16, np.int8)
    bounds, patterns, text = [0], [], b""
    for number, (protocol, ports) in enumerate(PORTS.items()):
        protocol_of_port[list(ports)] = number
        for side in ("client", "server"):
            for i, rule in enumerate(RULES):
                for words in rule.texts if protocol in rule.protocols.split() and side == rule.side else ():
                    ending = (
                        {".": chr(ENDS), "?": chr(LEFT_OPEN)}.get(words[-1]) if words[-2] in " :" else None
                    )
                    encoded = (words[:-1] + ending if ending else words).replace("^", chr(OPENS)).encode()
                    phase, effect = (
                        ("out", "asked", "in", "any").index(rule.phase),
                        (NAMES + STEPS).index(rule.effect),
                    )
                    patterns.append((i, phase, effect, len(text), len(text) + len(encoded)))
                    text += encoded
            bounds.append(len(patterns))
    return _Patterns(
        protocol_of_port, np.array(bounds), np.array(patterns, PATTERN), np.frombuffer(text, np.uint8)
    )


class Content:
    def __init__(self) -> None:
        self._patterns = _compile_rules()
        self._sessions = np.zeros(1, SESSION)
        self._lines = np.zeros((0, 2, LINE + 3), np.uint8)

    def extract(self, rows: pd.DataFrame, payload: Payload) -> Array:
        """The features so far, a row of the result for each feature."""
        slots = payload.chunks["slot"].max(initial=0) + 1
        self._sessions, self._lines = grown(self._sessions, slots), grown(self._lines, slots)
        out = np.zeros((len(NAMES), len(rows)), np.int32)
        records = payload.records(rows)
        _read(self._patterns, self._sessions, self._lines, payload.chunks, payload.data, records, out)
        return out


@kernel
def _read(
    known: _Patterns, sessions: Array, lines: Array, chunks: Array, data: Array, rows: Array, out: Array
) -> None:
    at = 0
    for i in range(len(rows) + 1):
        while at < len(chunks) and chunks[at].row <= i:
            chunk = chunks[at]
            side = CLIENT if chunk.from_originator else SERVER
            text = data[chunk.offset : chunk.offset + chunk.size]
            _read_chunk(known, sessions[chunk.slot], side, lines[chunk.slot, side], chunk, text)
            at += 1
        if i < len(rows) and rows[i].slot < len(sessions):
            session = sessions[rows[i].slot]
            for feature in range(len(NAMES)):
                if session.counts[feature]:
                    out[feature, i] = session.counts[feature]
            if session.first_host_count and session.first_host != rows[i].src_lo & 0xFFFFFFFF:
                out[OUTBOUND, i] += session.first_host_count
            if rows[i].event == 2:
                sessions[rows[i].slot] = sessions[0]  # no connection has slot 0


@parser
def _read_chunk(
    known: _Patterns, session: Record, side: int, line: Array, chunk: Record, text: Array
) -> None:
    protocol = known.protocol_of_port[chunk.port]
    if chunk.gap:
        session.length[side] = 0
    for i in range(len(text)):
        byte = text[i]
        if session.mode[side] == DONE:
            return
        if protocol == SHELL and _is_negotiation(session, side, byte):
            continue
        if byte in (10, 13) or (byte == 0 and protocol == SHELL):
            if session.length[side]:
                _judge(known, session, protocol, side, line, True)
                session.mode[side] = DONE if protocol == HTTP else TEXT
            session.length[side] = 0
        elif byte in (8, 127) and protocol == SHELL:
            session.length[side] = max(0, session.length[side] - 1)
        elif byte < 32 and byte != 9 and protocol != SHELL:
            # Not text: TLS has begun, or it is another protocol.
            session.mode[side] = DONE
        elif byte >= 32 and session.length[side] < LINE:
            session.length[side] += 1
            line[session.length[side]] = byte + 32 if 65 <= byte <= 90 else byte
    if protocol == SHELL and side == SERVER and session.length[side]:
        _judge(known, session, protocol, side, line, False)
    elif protocol == HTTP and session.length[side] == LINE:
        _judge(known, session, protocol, side, line, True)
        session.mode[side] = DONE


@helper
def _is_negotiation(session: Record, side: int, byte: int) -> bool:
    """Follow telnet's option commands, which are not part of the text."""
    mode = session.mode[side]
    if mode == TEXT:
        session.mode[side] = AFTER_IAC if byte == IAC else TEXT
    elif mode == AFTER_IAC:
        session.mode[side] = (
            IN_SUBNEGOTIATION if byte == SUBNEGOTIATE else IN_OPTION if 250 < byte < IAC else TEXT
        )
    elif mode == IN_OPTION or byte == SUBNEGOTIATED:
        session.mode[side] = TEXT
    return bool(mode != TEXT or byte == IAC)


@parser
def _judge(known: _Patterns, session: Record, protocol: int, side: int, line: Array, whole: bool) -> None:
    length = session.length[side] + 1
    line[0], line[length], line[length + 1] = OPENS, 32 if whole else LEFT_OPEN, ENDS
    text = line[: length + 1 + whole]
    if side == CLIENT and session.secret:
        session.secret = False
        return
    session.counts[ROOT] += side == CLIENT and session.at_root_prompt
    matched = -1
    for i in range(known.bounds[2 * protocol + side], known.bounds[2 * protocol + side + 1]):
        pattern = known.patterns[i]
        words = known.text[pattern.start : pattern.stop]
        # An open line is judged again when it ends, so it must not be counted now.
        due = whole or words[-1] == LEFT_OPEN or pattern.effect == SECRET
        in_phase = pattern.phase == session.phase or pattern.phase == ANY
        if due and pattern.rule != matched and in_phase and _holds(text, words):
            matched = pattern.rule
            if pattern.effect == SECRET:
                session.secret = side == SERVER and not whole
                session.phase = ASKED if side == CLIENT else session.phase
                return
            _apply(session, pattern.effect, text)
            if pattern.effect == REFUSE:
                return


@parser
def _holds(text: Array, words: Array) -> bool:
    for at in range(1 if words[0] == OPENS else len(text)):
        same = 0
        while same < len(words) and at + same < len(text) and text[at + same] == words[same]:
            same += 1
        if same == len(words):
            return True
    return False


@helper
def _apply(session: Record, effect: int, text: Array) -> None:
    counts = session.counts
    if effect < len(NAMES):
        counts[effect] = 1 if effect == SU else counts[effect] + 1
    elif effect == ASK:
        session.phase = ASKED
    elif effect == REFUSE:
        counts[FAILED] += 1
        session.phase, session.user = OUT, 0
    elif effect == ADMIT:
        session.phase, counts[LOGGED_IN] = IN, 1
        counts[HOST_LOGIN] |= session.user == AS_ADMIN
        counts[GUEST_LOGIN] |= session.user == AS_GUEST
    elif effect in (AS_ADMIN, AS_GUEST):
        session.user = effect
    elif effect == PORT:
        _note_port(session, text)
    else:
        session.at_root_prompt = effect == ROOT_PROMPT
        counts[ROOT_SHELL] |= effect == ROOT_PROMPT


@helper
def _note_port(session: Record, text: Array) -> None:
    """Chunks do not tell the client's address, so the first host named is compared with it later."""
    host, number, commas = 0, 0, 0
    for i in range(len(text)):
        if 48 <= text[i] <= 57:
            number = (number * 10 + text[i] - 48) & 0xFF
        elif text[i] == 44 and commas < 4:
            host, number, commas = host << 8 | number, 0, commas + 1
    if not session.first_host_count:
        session.first_host = host
    session.first_host_count += host == session.first_host
    session.counts[OUTBOUND] += host != session.first_host
