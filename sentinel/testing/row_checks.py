"""The contracts of extractors and detectors, as checks that raise AssertionError."""

import random
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import pandas as pd

from sentinel.connections.payload import Payload
from sentinel.core.errors import SentinelError
from sentinel.core.findings import Evidence, Verdict
from sentinel.host.contracts import Detector, Extractor
from sentinel.host.host import Host
from sentinel.testing.captures import Capture
from sentinel.testing.rows import CLIENT, SERVER, batches, connections, host_with, sample_capture

_FEW = 40
"""About how many batches a stream is cut into."""
_SNAPSHOT = ["ts", "src_ip", "src_port", "dst_ip", "dst_port", "event", "time"]


def require(promise: object, otherwise: str) -> None:
    """An assertion that `python -O` keeps."""
    if not promise:
        raise AssertionError(otherwise)


def check_extractor(
    kind: type[Extractor], source: Capture | pd.DataFrame | None = None, **settings: Any
) -> pd.DataFrame:
    """Hold an extractor to its contract, and return its rows for `source`: a capture, or a table."""
    host, names = host_with(kind, **settings), [column.name for column in kind.columns]
    require(names and all(column.meaning for column in kind.columns), "Declare columns, each with a meaning.")
    if isinstance(source, pd.DataFrame):
        return _check_table_extractor(host, kind, source, names)
    require(kind.source == "connections", "Give a table extractor's check a table that it accepts.")
    capture = source or sample_capture()
    rows = _rows(capture, host)
    _same(rows, _rows(capture, host), names, "between two runs: keep state in the instance, and seed it")
    _same(rows, _rows(capture, host, len(capture) // _FEW + 1), names, "with the batch size")
    _rows(Capture(), host, case="On an empty batch")
    _rows(_nonsense(kind), host, case="On malformed payload")
    for calm in capture, sample_capture():
        real = _rows(calm, host).query("verified")
        forged = real[_SNAPSHOT].merge(_rows(_with_forgeries(calm, real), host), "left", _SNAPSHOT)
        claimed = [c.name for c in kind.columns if c.role == "feature" and not c.forgeable]
        _same(real, forged, claimed, "on a real connection when others forge packets: declare it forgeable")
    return rows


def check_detector(kind: type[Detector], capture: Capture | None = None, **settings: Any) -> list[Evidence]:
    """Hold a detector to its contract. In the result, `row` counts the rows of `connections(capture)`."""
    host, capture = host_with(kind, **settings), capture or sample_capture()

    def findings(parts: Iterable[pd.DataFrame]) -> list[Evidence]:
        detector, found, before = host.create(Detector, kind.name), [], 0
        for rows in filter(len, parts):
            for item in detector.detect(rows.copy(deep=False)):
                _check_evidence(item, rows)
                found.append(Evidence(**vars(item) | {"row": before + item.row}))
            before += len(rows)
        return sorted(found, key=lambda item: (item.row, item.label))

    whole = findings(batches(capture, host, None))
    cut = findings(batches(capture, host, len(capture) // _FEW + 1))
    require(whole == cut, "The evidence changes with the batch size, or between two runs.")
    return whole


def _check_evidence(item: Evidence, rows: pd.DataFrame) -> None:
    require(isinstance(item, Evidence), f"detect must give Evidence, not {item!r}.")
    require(0 <= item.row < len(rows), f"{item.row} is not a position among {len(rows)} rows.")
    require(item.label and item.reason, "Evidence needs a label and a reason.")
    require(isinstance(item.verdict, Verdict), f"{item.verdict!r} is not a sentinel.Verdict.")
    ends = rows["sender_ip"].iloc[item.row], rows["receiver_ip"].iloc[item.row]
    require(item.node in (None, *ends), f"The node {item.node} is neither end of its connection.")


def _check_table_extractor(
    host: Host, kind: type[Extractor], table: pd.DataFrame, names: list[str]
) -> pd.DataFrame:
    def extracted(*cuts: int) -> pd.DataFrame:
        extractor: Extractor = host.create(Extractor, kind.name)
        parts = [extractor.extract(table.iloc[a:b], Payload()) for a, b in pairwise((0, *cuts, len(table)))]
        return pd.concat(parts, ignore_index=True)

    accepts = host.create(Extractor, kind.name).accepts
    require(kind.source == "table" and accepts(list(table)), "The extractor does not accept this table.")
    require(not accepts(["label", "unrelated"]), "The extractor accepts a table that is not its own.")
    rows = extracted()
    require(len(rows) == len(table) and set(names) <= set(rows), "Give each row every declared column.")
    _same(rows, extracted(*range(1, len(table), len(table) // _FEW + 1)), names, "with the batch size")
    return rows


def _rows(
    capture: Capture, host: Host, batch: int | None = None, case: str = "On the capture"
) -> pd.DataFrame:
    try:
        return connections(capture, host, batch)
    except SentinelError as error:
        raise AssertionError(f"{case}: {error}") from error


def _same(first: pd.DataFrame, second: pd.DataFrame, names: list[str], when: str) -> None:
    for name in names:
        a, b = (rows[name].astype(object).reset_index(drop=True) for rows in (first, second))
        require(((a == b) | (a.isna() & b.isna())).all(), f'The column "{name}" changes {when}.')


def _nonsense(kind: type[Extractor]) -> Capture:
    """Random bytes of many lengths, with gaps, wherever the extractor asks for payload."""
    capture, chance = Capture(), random.Random(0)
    for request in kind.payload:
        for size in (*range(24), 100, 1400):
            port = chance.choice(request.ports or (21, 53, 80))
            for body in chance.randbytes(size), bytes(size), b"\xff" * size:
                data = chance.choice(request.openings or (b"",)) + body
                capture.udp(CLIENT, SERVER, port).send(data).reply(data)
                capture.tcp(CLIENT, SERVER, port).handshake().send(data).reply(data).segment(
                    "PA", data, seq=9
                )
    return capture


def _with_forgeries(calm: Capture, real: pd.DataFrame) -> Capture:
    """What a blind attacker can add around real connections, in their clients' names too."""
    capture = Capture(calm.start)
    for at, frame in calm._frames:
        capture.frame(at, frame)
    ends = real.drop_duplicates("connection")[["ts", "src_ip", "dst_ip", "dst_port"]].head(50)
    sports = iter(range(1100, 32768))
    for ts, client, server, port in ends.itertuples(index=False):
        at = max(ts - capture.start - 0.5, 0)
        for source in client, "2001:db8:ff::1" if ":" in client else "198.18.0.1":
            capture.tcp(source, server, port, at=at, sport=next(sports)).syn()
            capture.tcp(source, server, port % 65535 + 1, at=at, sport=next(sports)).refused()
            capture.udp(source, server, port, at=at, sport=next(sports)).send(20)
    return capture
