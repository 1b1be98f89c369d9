"""What following Zeek and following Suricata share."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sentinel_logs.join import CONNECTIONS, NO_CONNECTION, Records, Waiting

PAUSE = 0.2
LOOK_BACK = 600
PLACE_VERSION = 1


class LookBack:
    """A place that is 10 to 20 minutes old.

    Requests that wait for their connection are too many to save, so after a restart they are read again.
    """

    def __init__(self, saved: dict[str, Any] | None, present: Any = None) -> None:
        self.saved = saved or {"older": present, "newer": present, "taken": time.time()}

    def advance(self, present: Callable[[], Any]) -> None:
        if abs(time.time() - self.saved["taken"]) >= LOOK_BACK:
            self.saved = {"older": self.saved["newer"], "newer": present(), "taken": time.time()}


def completed(stream: Iterable[Records], waiting: Waiting, skipped: Counter[str]) -> pa.Table | None:
    """The stream's connections, with what its requests and the waiting ones say."""
    connections = []
    for kind, table in stream:
        if kind == CONNECTIONS:
            connections.append(table)
        elif (dropped := waiting.add(table)) is not None:
            skipped[NO_CONNECTION] += pc.sum(dropped["records"]).as_py()
    return waiting.complete(pa.concat_tables(connections, promote_options="default")) if connections else None
