"""Following the logs that Zeek is writing."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sentinel import Reading
from sentinel_logs import generation, live
from sentinel_logs.join import CONNECTIONS, Records, Waiting, clock
from sentinel_logs.live import LookBack, completed
from sentinel_logs.rotation import Rotation
from sentinel_logs.tail import Tail
from sentinel_logs.zeek.layout import CONN, CONN_PART, REQUEST_KINDS
from sentinel_logs.zeek.records import Parser

FLUSH_TIME = 1.0
"""Zeek flushes each log by itself, so a connection may show a moment before its failed login."""
READ_AHEAD = 600


class RequestLog:
    def __init__(self, tail: Tail, parser: Parser) -> None:
        self.tail, self._parser = tail, parser
        self._round, self._clock = tail.chunks(), -math.inf

    def news(self, until: float) -> Iterator[list[Records]]:
        """After a long stop there may be more than can wait, so a backlog is read only up to `until`."""
        for fresh in False, True:
            if fresh:
                self._round = self.tail.chunks()
            while self._clock <= until and (chunk := next(self._round, None)) is not None:
                records = list(self._parser.records([chunk]))
                is_backlog = records and len(chunk) > generation.CHUNK_SIZE // 32
                self._clock = clock(records[-1].table) if is_backlog else -math.inf
                yield records
            if self._clock > until:
                return

    def close(self) -> None:
        self._round.close()
        self.tail.close()


def follow(folder: Path, name: str, place: Any, reading: Reading) -> Iterator[tuple[pa.Table | None, Any]]:
    """`name` is that of the conn log. The others are named like it."""
    with ExitStack() as stack:
        tail = stack.enter_context(
            closing(Tail(Rotation(folder, name), place and place["conn"], reading.skipped))
        )
        parser, waiting, logs = Parser(folder / name, reading, CONN, strict=False), Waiting(), {}
        for kind in REQUEST_KINDS if CONN in name else ():
            file = folder / name.replace(CONN, kind)
            start = place and place["requests"]["older"][kind]
            log = RequestLog(
                Tail(Rotation(folder, file.name), start, reading.skipped),
                Parser(file, reading, kind, strict=False),
            )
            logs[kind] = stack.enter_context(closing(log))

        def request_places() -> dict[str, Any]:
            return {kind: log.tail.place() for kind, log in logs.items()}

        def present() -> dict[str, Any]:
            return {"version": live.PLACE_VERSION, "conn": tail.place(), "requests": look_back.saved}

        def read_requests(until: float) -> Iterator[tuple[None, Any]]:
            for log in logs.values():
                for records in log.news(until):
                    completed(records, waiting, reading.skipped)
                    yield None, place

        look_back = LookBack(place and place["requests"], request_places())
        yield None, (place := present())
        while True:
            flushed, is_idle = time.monotonic() + FLUSH_TIME, True
            for chunk in tail.chunks():
                tables = [table for kind, table in parser.records([chunk]) if kind in (CONN, CONN_PART)]
                if tables:
                    is_idle = False
                    while time.monotonic() < flushed:
                        time.sleep(live.PAUSE)
                        yield None, place
                    yield from read_requests(
                        max(pc.max(table["ts"]).as_py() for table in tables) + READ_AHEAD
                    )
                connections = [Records(CONNECTIONS, table) for table in tables]
                yield completed(connections, waiting, reading.skipped), (place := present())
            if is_idle:
                yield from read_requests(math.inf)
                time.sleep(live.PAUSE)
            look_back.advance(request_places)
            yield None, (place := present())
