"""Wireshark's dissectors, through pyshark, for what our decoder does not know."""

import asyncio
import logging
import shutil
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from sentinel.capture import packets as p
from sentinel.capture.frames import RAW_LINK, Frames
from sentinel.capture.writer import write_pcapng
from sentinel.core.errors import SentinelError
from sentinel.core.scratch import scratch_folder
from sentinel.kernels import Array

log = logging.getLogger(__name__)
T = TypeVar("T")

SMALLEST_IP = 20
TRIAL = 64
"""An unknown kind of frame is given up on when this many have shown no IP header."""
MAX_KINDS = 16


def has_tshark() -> bool:
    return shutil.which("tshark") is not None


def dissect(capture: Path, read: Callable[[Any], T], *arguments: str) -> list[T]:
    """`read` applied to each of pyshark's packets. `arguments` go to tshark."""

    def run() -> list[T]:
        import pyshark

        results: list[T] = []
        loop = asyncio.new_event_loop()
        try:
            packets = pyshark.FileCapture(
                capture, keep_packets=False, eventloop=loop, custom_parameters=list(arguments)
            )
            with packets:
                packets.apply_on_packets(lambda packet: results.append(read(packet)))
        except pyshark.capture.capture.TSharkCrashException as error:
            raise SentinelError(f"tshark could not dissect the packets: {error}") from error
        finally:
            loop.close()
        return results

    # pyshark runs an event loop, and the caller's thread may be running one already.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()


class Unwrapper:
    """Asks tshark where the IP header lies in frames of an unknown link type or EtherType."""

    def __init__(self) -> None:
        self._failures: Counter[int] = Counter()
        self._useful: set[int] = set()

    def unwrap(self, frames: Frames, packets: Array) -> Frames | None:
        """The frames, with the unknown ones cut down to their IP packets. None if none was."""
        # Not within tunnels: there tshark would find the outer header, at the bidding of anyone afar.
        unknown = np.flatnonzero((packets["outcome"] <= p.UNKNOWN_LINK) & (packets["tunnels"] == 0))
        unknown = unknown[frames.index["size"][unknown] >= SMALLEST_IP]
        at = packets["payload"][unknown]
        ethertypes = frames.data[at].astype(int) << 8 | frames.data[at + 1]
        by_link = packets["outcome"][unknown] == p.UNKNOWN_LINK
        kinds = np.where(by_link, -frames.index["link"][unknown], ethertypes)
        result = Frames(frames.data, frames.index.copy(), frames.clock)
        for kind in np.unique(kinds).tolist():
            rows = unknown[kinds == kind]
            if kind not in self._useful and (kind in self._failures or len(self._failures) < MAX_KINDS):
                allowed = TRIAL - self._failures[kind]
                trial, rows = rows[:allowed], rows[allowed:]
                self._failures[kind] += len(trial)
                if _cut_to_ip(result, trial):
                    self._useful.add(kind)
                    log.info("tshark is reading a kind of frame that sentinel does not know, which is slow.")
            if kind in self._useful:
                _cut_to_ip(result, rows)
        return result if self._useful else None


def _cut_to_ip(frames: Frames, rows: Array) -> bool:
    if not len(rows):
        return False
    with scratch_folder() as folder:
        path = Path(folder) / "unknown.pcapng"
        write_pcapng(path, [Frames(frames.data, frames.index[rows])])
        try:
            places = dissect(path, _ip_header, "--disable-protocol", "tcp", "--disable-protocol", "udp")
        except SentinelError:  # a link type that Wireshark lacks too
            return False
    found = False
    for row, (start, at, address) in zip(rows, places, strict=False):
        frame = frames.index[row]
        raw = frames.data[frame["offset"] : frame["offset"] + frame["size"]]
        # A header that tshark decompressed or decrypted is not in the frame.
        if address and raw[at : at + len(address)].tobytes() == address:
            frame["link"] = RAW_LINK
            frame["offset"] += start
            frame["size"] -= start
            frame["wire_size"] -= start
            found = True
    return found


def _ip_header(packet: Any) -> tuple[int, int, bytes]:
    """Where the first IP header starts, where its source address lies, and that address."""
    for layer in packet.layers:
        if layer.layer_name in ("ip", "ipv6") and layer.has_field("src"):
            source = layer.get_field("src")
            return int(layer.get_field("version").pos), int(source.pos), bytes.fromhex(source.raw_value)
    return 0, 0, b""
