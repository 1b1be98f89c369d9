"""Reading numbers out of untrusted bytes. Every read of a capture goes through these."""

import numpy as np

from sentinel.kernels import Array, parser


@parser
def u8(data: Array, at: int) -> int:
    if at < 0:  # Numba would count from the end
        raise IndexError
    return np.int64(data[at])  # type: ignore[return-value]


@parser
def be16(data: Array, at: int) -> int:
    return u8(data, at) << 8 | u8(data, at + 1)


@parser
def be32(data: Array, at: int) -> int:
    return be16(data, at) << 16 | be16(data, at + 2)


@parser
def be64(data: Array, at: int) -> int:
    return be32(data, at) << 32 | be32(data, at + 4)


@parser
def read16(data: Array, at: int, big_endian: bool) -> int:
    return be16(data, at) if big_endian else u8(data, at + 1) << 8 | u8(data, at)


@parser
def read32(data: Array, at: int, big_endian: bool) -> int:
    return (
        be32(data, at)
        if big_endian
        else read16(data, at + 2, big_endian) << 16 | read16(data, at, big_endian)
    )
