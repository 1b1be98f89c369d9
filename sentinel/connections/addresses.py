"""Addresses to and from text, a column at a time."""

import socket
from typing import Any

import numpy as np
import pyarrow as pa

from sentinel.capture.packets import MAPPED
from sentinel.connections.roles import is_ipv4
from sentinel.kernels import Array, helper, kernel

LONGEST = 39
HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
DOT, COLON = b".:"
_MAPPED_PREFIX = MAPPED.to_bytes(16)[:12]


def address_text(hi: Array, lo: Array) -> Any:
    """An Arrow array of the addresses, spelt as RFC 5952 asks."""
    ends, text = np.zeros(len(hi) + 1, np.int64), np.empty(len(hi) * LONGEST, np.uint8)
    _spell(np.array(hi), np.array(lo), ends, text)
    return arrow_text(ends, text)


def address_halves(column: Any) -> tuple[Array, Array, Array]:
    """Of a column of text or bytes: the upper and lower halves, and whether each is an address."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    coded = column.combine_chunks().dictionary_encode()
    packed = [*map(_packed, coded.dictionary.to_pylist()), None]
    halves = np.frombuffer(b"".join(address or bytes(16) for address in packed), ">i8").astype(np.int64)
    codes = coded.indices.fill_null(-1).to_numpy()
    return halves[::2][codes], halves[1::2][codes], np.array([bool(address) for address in packed])[codes]


def _packed(address: str | bytes) -> bytes | None:
    if isinstance(address, bytes):
        return address if len(address) == 16 else None
    try:
        if ":" in address:
            return socket.inet_pton(socket.AF_INET6, address.strip().partition("%")[0])
        return _MAPPED_PREFIX + socket.inet_pton(socket.AF_INET, address.strip())
    except (OSError, ValueError):
        return None


def arrow_text(ends: Array, text: Array) -> Any:
    return pa.LargeStringArray.from_buffers(len(ends) - 1, pa.py_buffer(ends), pa.py_buffer(text))


@kernel
def _spell(hi: Array, lo: Array, ends: Array, text: Array) -> None:
    for i in range(len(hi)):
        ends[i + 1] = (
            _dotted(lo[i], text, ends[i]) if is_ipv4(hi[i], lo[i]) else _grouped(hi[i], lo[i], text, ends[i])
        )


@helper
def _dotted(address: int, text: Array, at: int) -> int:
    for shift in (24, 16, 8, 0):
        byte = address >> shift & 0xFF
        for unit in (100, 10, 1):
            if byte >= unit or unit == 1:
                text[at] = HEX[byte // unit % 10]
                at += 1
        text[at] = DOT
        at += 1
    return at - 1


@helper
def _group(hi: int, lo: int, number: int) -> int:
    return (hi if number < 4 else lo) >> (48 - 16 * (number % 4)) & 0xFFFF


@helper
def _grouped(hi: int, lo: int, text: Array, at: int) -> int:
    # The first longest run of two or more zero groups becomes "::".
    start, longest, run = 8, 1, 0
    for number in range(8):
        run = 0 if _group(hi, lo, number) else run + 1
        if run > longest:
            start, longest = number + 1 - run, run
    for number in range(8):
        if number == start:
            text[at] = text[at + 1] = COLON
            at += 2
        if start <= number < start + longest:
            continue
        if number and number != start + longest:
            text[at] = COLON
            at += 1
        group = _group(hi, lo, number)
        for shift in (12, 8, 4, 0):
            if group >> shift or not shift:
                text[at] = HEX[group >> shift & 15]
                at += 1
    return at
