"""BPF filters, compiled and run by libpcap."""

import ctypes
import functools
from collections.abc import Callable

import numpy as np

from sentinel.capture.frames import RAW_LINK, Frames
from sentinel.errors import SentinelError
from sentinel.kernels import Array, kernel

INSTRUCTION = np.dtype([("code", "u2"), ("jt", "u1"), ("jf", "u1"), ("k", "u4")])


@functools.cache
def compile_filter(text: str, link: int) -> Array:
    """The program for frames of one LINKTYPE_ number."""
    from scapy.arch.common import compile_filter as libpcap_compile
    from scapy.data import DLT_RAW
    from scapy.error import Scapy_Exception

    try:
        program = libpcap_compile(text, linktype=DLT_RAW if link == RAW_LINK else link)
    except ImportError as error:
        raise SentinelError("A filter needs libpcap. Install it, or tcpdump, which brings it.") from error
    except (Scapy_Exception, ValueError) as error:
        raise SentinelError(
            f'The filter "{text}" is not valid for link type {link}. Its syntax is in: man pcap-filter'
        ) from error
    return np.frombuffer(ctypes.string_at(program.bf_insns, program.bf_len * 8), INSTRUCTION).copy()


def apply_filter(text: str, frames: Frames) -> Frames:
    keep = np.zeros(len(frames.index), bool)
    for link in np.unique(frames.index["link"]).tolist():
        _match(_interpreter(), compile_filter(text, link), link, frames.data, frames.index, keep)
    return Frames(frames.data, frames.index[keep], frames.clock)


@functools.cache
def _interpreter() -> Callable[..., int]:
    from scapy.libs import winpcapy

    signature = ctypes.CFUNCTYPE(
        ctypes.c_uint, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_uint, ctypes.c_uint
    )
    return signature(("bpf_filter", winpcapy._lib))


@kernel
def _match(
    run: Callable[..., int], program: Array, link: int, data: Array, index: Array, keep: Array
) -> None:
    for i in range(len(index)):
        frame = index[i]
        if frame.link == link:
            start = data[frame.offset :].ctypes.data
            keep[i] = run(program.ctypes.data, start, frame.wire_size, frame.size) != 0
