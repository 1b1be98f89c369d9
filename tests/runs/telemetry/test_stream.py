import json

import pytest

from sentinel import Host, Model, SentinelError
from sentinel.runs.telemetry.judge import scored
from sentinel.runs.telemetry.stream import TelemetryReader


@pytest.fixture
def stream(model):
    host, loaded = Host(), Model.load(model)
    return TelemetryReader(host, lambda table: scored(table, loaded, host))


def read(stream, lines, size=100):
    parts = ([line.encode() for line in lines[at : at + size]] for at in range(0, len(lines), size))
    tables = [rows for part in parts for rows in stream.add(part)]
    return [
        f"{node} {label}"
        for rows in tables
        for node, label in zip(rows["node"], rows["predicted"], strict=True)
    ]


def as_json(lines):
    return [json.dumps(dict(zip(lines[0].split(","), line.split(","), strict=True))) for line in lines[1:]]


def as_arff(lines):
    return [
        "@relation r",
        *(f"@attribute '{name}' numeric" for name in lines[0].split(",")),
        "@data",
        *lines[1:],
    ]


FORMS = {
    "csv": list,
    "json": as_json,
    "arff": as_arff,
    "titled": lambda lines: ["Telemetry of ring 4", *lines],
    "european": lambda lines: [line.replace(",", ";").replace(".", ",") for line in lines],
}


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike_in_pieces_of_any_size(stream, lines, form, size):
    rows = FORMS[form](lines(**{"007": ".m", "b": "s."}))
    assert read(stream, rows, size) == ["007 trusted", "b suspicious", "007 malicious", "b trusted"]
    assert stream.skipped.count == 0


@pytest.mark.parametrize("size", [1, 100])
@pytest.mark.parametrize(
    "bad",
    ["2,a,0.001", "2,2,a,0.001,0.8,0.2", "2,a,0.001,high,0.2", "2,,0.001,0.8,0.2", '2,"a,0.001', "oops"],
)
def test_a_bad_line_costs_only_itself(stream, lines, bad, size):
    header, first, second = lines(a=".s")
    assert read(stream, [header, first, bad, second], size) == ["a trusted", "a suspicious"]
    assert stream.skipped.count == 1


@pytest.mark.parametrize("size", [1, 100])
def test_the_next_file_may_repeat_or_change_the_header(stream, lines, size):
    swapped = [",".join(reversed(line.split(","))) for line in lines(c="m")]
    assert read(stream, [*lines(a="."), *lines(b="s"), *swapped], size) == [
        "a trusted",
        "b suspicious",
        "c malicious",
    ]
    assert stream.skipped.count == 0


def test_rows_without_a_header_are_soon_refused(stream, lines):
    with pytest.raises(SentinelError, match="no header of node telemetry"):
        read(stream, lines(a="......")[1:])


def test_a_header_that_lacks_a_counter_is_refused_at_once(stream):
    with pytest.raises(SentinelError, match='no column "sent_bytes"'):
        read(stream, ["node,headers,bursts,bursts_lost,reserved_bytes"])
