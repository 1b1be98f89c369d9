"""Whether an HTTP client has left a request unfinished."""

from sentinel.kernels import Array, Record, helper, parser
from sentinel_behaviour.text import NEWLINE, matched, word

BETWEEN, METHOD, HEADERS, BODY, STREAM, OTHER = range(6)
"""STREAM is a body of no stated length, which may go on for ever. OTHER is no longer HTTP."""
LENGTH, CHUNKED = word(b"\ncontent-length:"), word(b"\ntransfer-encoding:")
LONGEST_BODY = 1 << 27
RTSP_TUNNEL = 32767
"""The length that cameras' clients state for a POST that carries their commands for as long as they watch."""


@parser
def hear_request(dialogue: Record, data: Array) -> None:
    at = 0
    while at < len(data) and dialogue.stage < STREAM:
        if dialogue.stage == BODY:
            size = min(dialogue.body_left, len(data) - at)
            dialogue.body_left -= size
            dialogue.stage = BODY if dialogue.body_left else BETWEEN
            at += size
            continue
        byte = data[at]
        if dialogue.stage == HEADERS:
            _hear_header(dialogue, byte)
        elif 0x41 <= byte <= 0x5A:
            dialogue.stage = METHOD
        elif dialogue.stage == METHOD and byte == 0x20:
            dialogue.stage, dialogue.line, dialogue.matched, dialogue.asked = HEADERS, 1, 0, 0
        elif dialogue.stage == METHOD or byte not in (NEWLINE, 13):  # a websocket's frame, say
            dialogue.stage = OTHER
        at += 1


@helper
def _hear_header(dialogue: Record, byte: int) -> None:
    """`matched` follows the name of the length's header, and `asked` that of the encoding's."""
    if dialogue.matched == len(LENGTH) and byte != NEWLINE:
        if 0x30 <= byte <= 0x39:
            dialogue.body_left = min(dialogue.body_left * 10 + byte - 0x30, LONGEST_BODY)
    else:
        dialogue.matched = matched(dialogue.matched, byte, LENGTH)
    if dialogue.asked != len(CHUNKED):
        dialogue.asked = matched(dialogue.asked, byte, CHUNKED)
    if byte == NEWLINE and not dialogue.line:
        endless = dialogue.asked == len(CHUNKED) or dialogue.body_left == RTSP_TUNNEL
        dialogue.stage = STREAM if endless else BODY if dialogue.body_left else BETWEEN
    elif byte != 13:
        dialogue.line = byte != NEWLINE
