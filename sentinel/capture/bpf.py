"""BPF filters, compiled and run by libpcap."""

import ctypes
import functools
import os
import struct
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from sentinel.capture.frames import RAW_LINK, Frames
from sentinel.core.errors import SentinelError
from sentinel.core.scratch import scratch_folder
from sentinel.kernels import Array, kernel

INSTRUCTION = np.dtype([("code", "u2"), ("jt", "u1"), ("jf", "u1"), ("k", "u4")])
NULL_LINK = 0
"""BSD loopback, whose header is in the byte order of the capturing machine."""
SNAP_LENGTH, UNKNOWN_NETMASK = 262144, 0xFFFFFFFF


def compile_filter(text: str, link: int) -> Array:
    """The program for the kernel to run on an interface of one LINKTYPE_ number."""
    from scapy.data import DLT_RAW

    handle = _libpcap().pcap_open_dead(DLT_RAW if link == RAW_LINK else link, SNAP_LENGTH)
    return _compile(handle, text, link)


@functools.cache
def _compile_for_file(text: str, link: int, order: str) -> Array:
    """Only with a file open does libpcap refuse what files lack, and know other systems' loopback headers."""
    with scratch_folder() as folder:
        path = Path(folder, "empty.pcap")
        path.write_bytes(struct.pack(f"{order}IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, SNAP_LENGTH, link))
        error = ctypes.create_string_buffer(_libpcap().PCAP_ERRBUF_SIZE)
        if not (handle := _libpcap().pcap_open_offline(os.fsencode(path), error)):
            raise SentinelError(f"Cannot filter link type {link}: {error.value.decode(errors='replace')}.")
        return _compile(handle, text, link)


def _compile(handle: Any, text: str, link: int) -> Array:
    pcap = _libpcap()
    program = pcap.bpf_program()
    try:
        if pcap.pcap_compile(handle, ctypes.byref(program), os.fsencode(text), 1, UNKNOWN_NETMASK):
            cause = pcap.pcap_geterr(handle).decode(errors="replace")
            raise SentinelError(
                f'The filter "{text}" cannot be used on link type {link}: {cause}. '
                "Its syntax is in: man pcap-filter"
            )
        return np.frombuffer(ctypes.string_at(program.bf_insns, program.bf_len * 8), INSTRUCTION).copy()
    finally:
        pcap.pcap_freecode(ctypes.byref(program))
        pcap.pcap_close(handle)


def apply_filter(text: str, frames: Frames) -> Frames:
    """The frames of a file that match."""
    keep = np.zeros(len(frames.index), bool)
    for link in np.unique(frames.index["link"]).tolist():
        for order in "<>" if link == NULL_LINK else "<":
            program = _compile_for_file(text, link, order)
            _match(_interpreter(), program, link, order == ">", frames.data, frames.index, keep)
    return Frames(frames.data, frames.index[keep], frames.clock)


def _libpcap() -> ModuleType:
    try:
        from scapy.libs import winpcapy
    except OSError as error:
        raise SentinelError("A filter needs libpcap. Install it, or tcpdump, which brings it.") from error
    return winpcapy


@functools.cache
def _interpreter() -> Callable[..., int]:
    signature = ctypes.CFUNCTYPE(
        ctypes.c_uint, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_uint, ctypes.c_uint
    )
    return signature(("bpf_filter", _libpcap()._lib))


@kernel
def _match(
    run: Callable[..., int],
    program: Array,
    link: int,
    big_endian: bool,
    data: Array,
    index: Array,
    keep: Array,
) -> None:
    for i in range(len(index)):
        frame = index[i]
        # An address family is a small number, so in big-endian order it starts with a zero.
        if frame.link == link and big_endian == (
            link == NULL_LINK and frame.size > 0 and data[frame.offset] == 0
        ):
            start = data[frame.offset :].ctypes.data
            keep[i] = run(program.ctypes.data, start, frame.wire_size, frame.size) != 0
