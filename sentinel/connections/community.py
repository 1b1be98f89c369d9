"""Community ID, version 1 with seed 0: the flow hash that Zeek, Suricata and Wireshark also give.

A call to hashlib for each row would cost more than all the rest of `extract`, so SHA-1 is
computed here, for many rows side by side, in loops that the compiler vectorises.
"""

import string
from typing import Any

import numpy as np

from sentinel.connections.addresses import arrow_text
from sentinel.connections.roles import is_ipv4
from sentinel.kernels import Array, Record, helper, kernel

FIELDS = ("src_hi", "src_lo", "src_port", "dst_hi", "dst_lo", "dst_port", "protocol", "one_way")
SIZE = 30
LANES = 64
BASE64 = np.frombuffer(
    (string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/").encode(), np.uint8
)
INITIAL = (0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0)
WORD, SIGN = 0xFFFFFFFF, -(1 << 63)


def community_ids(flows: Array) -> Any:
    """An Arrow array of the ids of records that have `FIELDS`."""
    text = np.empty((len(flows), SIZE), np.uint8)
    text[:, :2], text[:, -1] = list(b"1:"), ord("=")
    _identify(flows, np.zeros((80, LANES), np.uint32), np.zeros((85, LANES), np.uint32), text)
    return arrow_text(np.arange(len(flows) + 1) * SIZE, text)


@kernel
def _identify(flows: Array, words: Array, chain: Array, text: Array) -> None:
    for first in range(0, len(flows), LANES):
        count = min(LANES, len(flows) - first)
        for lane in range(count):
            _message(flows[first + lane], words[:, lane])
        _sha1(words, chain)
        for lane in range(count):
            _base64(chain[:, lane], text[first + lane])


@helper
def _message(flow: Record, words: Array) -> None:
    """Seed, addresses, protocol, a zero and ports, as one padded SHA-1 block."""
    a, b = (flow.src_hi, flow.src_lo, flow.src_port), (flow.dst_hi, flow.dst_lo, flow.dst_port)
    if not flow.one_way and (a[0] ^ SIGN, a[1] ^ SIGN, a[2]) > (b[0] ^ SIGN, b[1] ^ SIGN, b[2]):
        a, b = b, a
    for i in range(16):
        words[i] = 0
    at = 2
    for hi, lo, _ in (a, b):
        at = _put(words, at, lo, 4) if is_ipv4(hi, lo) else _put(words, _put(words, at, hi, 8), lo, 8)
    at = _put(words, at, flow.protocol << 40 | a[2] << 16 | b[2], 6)
    _put(words, at, 0x8000, 2)
    words[15] = at * 8


@helper
def _put(words: Array, at: int, value: int, size: int) -> int:
    for shift in range(8 * size - 16, -1, -16):
        words[at // 4] |= (value >> shift & 0xFFFF) << (0 if at % 4 else 16)
        at += 2
    return at


@helper
def _rotate(word: Any, bits: int) -> Any:
    return np.uint32(word << np.uint32(bits)) | np.uint32(word >> np.uint32(32 - bits))


@helper
def _sha1(words: Array, chain: Array) -> None:
    """Each round adds a row to `chain`. The working variables are its last five, the older three rotated."""
    for i in range(16, 80):
        new, a, b, c, d = words[i], words[i - 3], words[i - 8], words[i - 14], words[i - 16]
        for lane in range(len(new)):
            new[lane] = _rotate(a[lane] ^ b[lane] ^ c[lane] ^ d[lane], 1)
    for i in range(5):
        for lane in range(LANES):
            chain[4 - i, lane] = INITIAL[i] if i < 2 else _rotate(np.uint32(INITIAL[i]), 2)
    for i in range(80):
        _round(i // 20, words[i], chain[i : i + 6])


@helper
def _round(stage: int, word: Array, chain: Array) -> None:
    constant = np.uint32((0x5A827999, 0x6ED9EBA1, 0x8F1BBCDC, 0xCA62C1D6)[stage])
    for lane in range(len(word)):
        b, c, d = chain[3, lane], _rotate(chain[2, lane], 30), _rotate(chain[1, lane], 30)
        mixed = d ^ (b & (c ^ d)) if stage == 0 else (b & c) | (d & (b | c)) if stage == 2 else b ^ c ^ d
        chain[5, lane] = (
            _rotate(chain[4, lane], 5) + mixed + _rotate(chain[0, lane], 30) + constant + word[lane]
        )


@helper
def _base64(chain: Array, text: Array) -> None:
    bits, count, at = 0, 0, 2
    for i in range(5):
        last = chain[84 - i] if i < 2 else _rotate(chain[84 - i], 30)
        bits, count = bits << 32 | (last + INITIAL[i]) & WORD, count + 32
        while count >= 6:
            count -= 6
            text[at] = BASE64[bits >> count & 63]
            at += 1
    text[at] = BASE64[bits << 2 & 63]
