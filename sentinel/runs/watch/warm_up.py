"""A made-up scan through the pipeline, so that nothing is compiled or imported while real packets wait."""

import struct
from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np

from sentinel.capture.frames import FRAME, Frames
from sentinel.core.rows import Batch
from sentinel.detection.incidents import Listener
from sentinel.engine.featurizing import featurize
from sentinel.engine.judging import Judge
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.model.model import Model

PORTS = 64


class WarmUp:
    def __init__(self, host: Host, kinds: list[type[Extractor]]) -> None:
        self._host, self._kinds = host, kinds

    @cached_property
    def _batches(self) -> list[Batch]:
        return list(featurize(_scan(), self._host, Counter(), essential=(), kinds=self._kinds))

    def __call__(self, model: Model) -> None:
        judge = Judge(self._host, model, Listener(), Counter())
        for batch in self._batches:
            judge.take(replace(batch))
        judge.finish()


def _scan() -> list[Frames]:
    headers = bytes(12) + bytes.fromhex("0800 45000028 00000000 40060000 c0000201 c0000202")
    frames = [headers + struct.pack("!HHIIBBH4x", 40000, 1 + n, n, 0, 0x50, 2, 1024) for n in range(PORTS)]
    size = len(frames[0])
    index = np.array([(10**18 + n * 10**6, n * size, size, size, 1) for n in range(PORTS)], FRAME)
    data = np.frombuffer(bytearray().join(frames), np.uint8)
    return [Frames(data, index[:0], 10**18), Frames(data, index, 10**18 + 3 * 10**9)]
