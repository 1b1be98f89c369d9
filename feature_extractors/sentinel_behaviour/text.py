"""Finding words in payload, in any letter case."""

import numpy as np

from sentinel.kernels import Array, helper, parser

NEWLINE = 10


def word(text: bytes) -> Array:
    """Text as a kernel's constant."""
    return np.frombuffer(text, np.uint8)


@helper
def lower(byte: int) -> int:
    return byte | 0x20 if 0x41 <= byte <= 0x5A else byte


@parser
def has_at(data: Array, at: int, text: Array) -> bool:
    """`text` must be in lower case, here and below."""
    same = 0
    while same < len(text) and at + same < len(data) and lower(data[at + same]) == text[same]:
        same += 1
    return same == len(text)


@parser
def line_of(data: Array, start: Array) -> int:
    """Where the first line that begins with `start` goes on after it, or 0."""
    for at in range(len(data)):
        if (at == 0 or data[at - 1] == NEWLINE) and has_at(data, at, start):
            return at + len(start)
    return 0


@helper
def matched(so_far: int, byte: int, text: Array) -> int:
    """How much of `text` ends at this byte, for a word that may span segments. Its first letter is unique."""
    if so_far < len(text) and lower(byte) == text[so_far]:
        return so_far + 1
    return int(lower(byte) == text[0])


def words(*texts: bytes) -> Array:
    """Several as one constant: a row for each, which ends with its length."""
    width = max(map(len, texts))
    return np.array([[*text.ljust(width), len(text)] for text in texts], np.uint8)


@helper
def which_at(data: Array, at: int, texts: Array) -> int:
    """The number, from 1, of the first of `texts` that stands there, or 0."""
    for number in range(len(texts)):
        if has_at(data, at, texts[number, : texts[number, -1]]):
            return number + 1
    return 0


@helper
def any_within(data: Array, texts: Array) -> bool:
    at = 0
    while at < len(data) and not which_at(data, at, texts):
        at += 1
    return at < len(data)
