from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from sentinel import Host
from sentinel.capture.sources import read_captures
from sentinel.connections import tracker
from sentinel.engine import featurizing
from sentinel_behaviour import Behaviour


@pytest.fixture
def rows_of(monkeypatch):
    """The rows of a capture or a file, with the behaviour features."""

    def rows(capture, event="end", batch_rows=4096):
        monkeypatch.setattr(tracker, "BATCH_ROWS", batch_rows)
        path = capture if isinstance(capture, Path) else capture.write("capture.pcap")
        batches = featurizing.featurize(
            read_captures([path]), Host(), Counter(), kinds=[Behaviour], ids=False
        )
        found = pd.concat([batch.rows for batch in batches], ignore_index=True)
        return found[found["event"] == event].sort_values("ts", kind="stable") if event else found

    return rows
