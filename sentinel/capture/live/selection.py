"""The socket filter that picks interfaces and packets, so that the kernel copies nothing else."""

from collections.abc import Sequence

import numpy as np

from sentinel.capture.bpf import INSTRUCTION, compile_filter
from sentinel.capture.frames import RAW_LINK
from sentinel.capture.live.blocks import ETHERNET_DEVICE, ETHERNET_LINK, LOOPBACK_DEVICE
from sentinel.core.errors import SentinelError
from sentinel.kernels import Array

LOAD, JUMP_IF_EQUAL, JUMP, RETURN = 0x20, 0x15, 0x05, 0x06
# Loads from these offsets give facts about the packet: SKF_AD_* in linux/filter.h.
DIRECTION, INTERFACE, DEVICE = (0xFFFFF000 + offset for offset in (4, 8, 28))
OUTGOING = 4
REJECT = (RETURN, 0, 0, 0)
NOTHING = np.array([REJECT], INSTRUCTION)
EVERYTHING = np.array([(RETURN, 0, 0, 262144)], INSTRUCTION)


def selection(interfaces: Sequence[int] | None, text: str | None) -> Array:
    """The program for these interface numbers (None: all) and a filter in tcpdump's language."""
    framed = bare = EVERYTHING
    if text:
        framed = compile_filter(text, ETHERNET_LINK)
        try:
            bare = compile_filter(text, RAW_LINK)
        except SentinelError:  # it asks about Ethernet, which tunnels lack
            bare = NOTHING
    steps = []
    if interfaces is not None:
        steps.append((LOAD, 0, 0, INTERFACE))
        for position, number in enumerate(interfaces):
            steps += [(JUMP_IF_EQUAL, 0, 1, number), (JUMP, 0, 0, 2 * (len(interfaces) - position) - 1)]
        steps.append(REJECT)
    steps += [
        (LOAD, 0, 0, DEVICE),
        (JUMP_IF_EQUAL, 5, 0, ETHERNET_DEVICE),
        (JUMP_IF_EQUAL, 1, 0, LOOPBACK_DEVICE),
        (JUMP, 0, 0, 3 + len(framed)),
        # Loopback shows each packet twice: as it leaves and as it arrives.
        (LOAD, 0, 0, DIRECTION),
        (JUMP_IF_EQUAL, 0, 1, OUTGOING),
        REJECT,
    ]
    return np.concatenate([np.array(steps, INSTRUCTION), framed, bare])
