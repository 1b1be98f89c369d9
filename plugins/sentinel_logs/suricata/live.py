"""Following the EVE log that Suricata is writing."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from sentinel import Reading
from sentinel_logs import live
from sentinel_logs.join import Waiting
from sentinel_logs.live import LookBack, completed
from sentinel_logs.rotation import Rotation
from sentinel_logs.suricata.events import Doubles, Parser
from sentinel_logs.tail import Tail


def follow(file: Path, place: Any, reading: Reading) -> Iterator[tuple[pa.Table | None, Any]]:
    waiting, doubles = Waiting(), Doubles()

    def connections(chunk: bytes, reading: Reading) -> pa.Table | None:
        records = Parser(file, reading, strict=False).records([chunk])
        return completed(doubles.removed(records), waiting, reading.skipped)

    def opened(place: Any, reading: Reading) -> closing[Tail]:
        return closing(Tail(Rotation(file.parent, file.name), place, reading.skipped))

    def present() -> dict[str, Any]:
        return {"version": live.PLACE_VERSION, "eve": tail.place(), "requests": look_back.saved}

    with opened(place and place["eve"], reading) as tail:
        look_back = LookBack(place and place["requests"], tail.place())
        yield None, present()
        # These records were given out and counted before the restart. They only restore what is waiting.
        again = Reading(reading.keep)
        with opened(look_back.saved["older"], again) as past:
            for chunk in past.chunks(until=tail.place()):
                connections(chunk, again)
                yield None, present()
        while True:
            for chunk in tail.chunks():
                yield connections(chunk, reading), present()
            look_back.advance(tail.place)
            yield None, present()
            time.sleep(live.PAUSE)
