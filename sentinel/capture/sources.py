"""Capture files, folders and pipes as one stream of frames in time order."""

import itertools
import logging
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from sentinel.capture.buffer import CHUNK, Buffer, Warn
from sentinel.capture.dates import with_sound_dates
from sentinel.capture.frames import Frames, joined
from sentinel.capture.magic import PCAP, PCAPNG, files_in, is_capture, is_pipe
from sentinel.capture.pcap import read_pcap
from sentinel.capture.pcapng import read_pcapng
from sentinel.core.compression import open_input
from sentinel.core.errors import SentinelError
from sentinel.core.files import STDIN, real
from sentinel.core.text import counted
from sentinel.kernels import Array

__all__ = ["capture_files", "is_capture", "read_capture", "read_captures"]

log = logging.getLogger(__name__)

MAX_OVERLAPPING = 256
"""The most files that may cover the same moment."""


def read_capture(path: Path, chunk: int = CHUNK, warn: Warn = log.warning) -> Generator[Frames, None, None]:
    with open_input(path) as stream:
        buffer = Buffer(stream, "Standard input" if path == STDIN else str(path), chunk, warn)
        buffer.need(4)
        if buffer.peek(4) in PCAP:
            yield from with_sound_dates(read_pcap(buffer), buffer.name, warn)
        elif buffer.peek(4) == PCAPNG:
            yield from with_sound_dates(read_pcapng(buffer), buffer.name, warn)
        else:
            nothing = "is cut short before its first packet" if buffer.cut else "is empty"
            cause = "is not a pcap or pcapng capture" if buffer.end else nothing
            raise SentinelError(f"{buffer.name} {cause}. Save the packets with tcpdump -w or Wireshark.")


def read_captures(paths: Iterable[Path], warn: Warn = log.warning) -> Iterator[Frames]:
    """The frames of all the captures, merged by time. A file is open only while the stream is within it."""
    files = capture_files(paths)
    if len(files) == 1:
        yield from read_capture(files[0], warn=warn)
        return
    moments = filter(None, (_first_moment(file, warn) for file in files))
    waiting = sorted(moments, key=lambda pair: pair[0])[::-1]  # taken from the end, so ties keep their order
    active: list[_Cursor] = []
    while waiting or active:
        while waiting and (not active or waiting[-1][0] <= min(cursor.times[-1] for cursor in active)):
            active.append(_Cursor(waiting.pop()[1]))
            if len(active) > MAX_OVERLAPPING:
                raise SentinelError(
                    f"Over {MAX_OVERLAPPING} captures overlap in time. Join some with mergecap."
                )
        horizon = min(cursor.times[-1] for cursor in active)
        yield _interleave([part for cursor in active if len((part := cursor.take(horizon))[1])])
        active = [cursor for cursor in active if len(cursor.times) or cursor.advance()]


def capture_files(paths: Iterable[Path], or_unreadable: bool = False) -> list[Path]:
    """The files that are named, and the captures in the folders that are."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = [path]
        if path.is_dir():
            everything = files_in(path)
            if not (found := [file for file in everything if is_capture(file, or_unreadable)]):
                raise SentinelError(f"The folder {path} holds no pcap or pcapng capture.")
            if others := len(everything) - len(found):
                log.info("Passed over %s in %s: not pcap or pcapng.", counted(others, "file"), path)
        files.update({real(file): file for file in found})  # named twice is still read once
    return list(files.values())


def _first_moment(path: Path, warn: Warn) -> tuple[int, Iterator[Frames]] | None:
    warnings: list[str] = []
    reader = read_capture(path, 1 << 16, warn if is_pipe(path) else warnings.append)
    if is_pipe(path):
        first = next(reader, None)
        return (int(first.index["ts"][0]), itertools.chain([first], reader)) if first else None
    with closing(reader):
        if first := next(reader, None):  # the second reading gives the warnings
            return int(first.index["ts"][0]), read_capture(path, CHUNK // 4, warn)
    for warning in warnings:
        warn(warning)
    return None


class _Cursor:
    """The frames of one file that are read and not yet given out."""

    def __init__(self, reader: Iterator[Frames]) -> None:
        self._reader = reader
        self.advance()

    def advance(self) -> bool:
        frames = next(self._reader, None)
        if frames:
            self._data, self._index = frames.data, frames.index
            # A file keeps its own order, even where its timestamps step back.
            self.times: Array = np.maximum.accumulate(frames.index["ts"])
        return frames is not None

    def take(self, horizon: int) -> tuple[Frames, Array]:
        count = np.searchsorted(self.times, horizon, "right")
        part = Frames(self._data, self._index[:count]), self.times[:count]
        self._index, self.times = self._index[count:], self.times[count:]
        return part


def _interleave(parts: list[tuple[Frames, Array]]) -> Frames:
    if len(parts) == 1:
        return parts[0][0]
    whole = joined([frames for frames, _ in parts])
    order = np.argsort(np.concatenate([times for _, times in parts]), kind="stable")
    return Frames(whole.data, whole.index[order])
