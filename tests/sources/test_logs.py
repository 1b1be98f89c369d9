import json
import logging
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sentinel import (
    Column,
    Detector,
    Evidence,
    Extractor,
    PayloadRequest,
    SentinelError,
    Verdict,
    analyze,
    extract,
    train,
)
from sentinel.sources import ordering
from sentinel.sources.ordering import SteadyClock
from tests.sources.records import ACK, FIN, PSH, RST, SYN, A, B, host, one_way, record, rows_of, saved

WHOLE = SYN | ACK | PSH | FIN
ENDS = ["src_ip", "dst_port", "flag", "probe", "reversed"]


def scan(ports=100, at=0):
    return [record(at + n / 10, dport=n, state="S0", orig_packets=1, orig_bytes=0) for n in range(1, ports)]


def found(records, **plugins):
    return {
        (item.label, item.node, item.verdict)
        for item in analyze(saved(records), host=host(**plugins)).incidents
    }


@pytest.mark.parametrize("order", [1, -1], ids=["question first", "answer first"])
@pytest.mark.parametrize("lag", [0, 0.01])
@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ((WHOLE, 6, 700), (WHOLE, 5, 2000), [A, 80, "SF", "none", False]),
        ((SYN,), (RST | ACK,), [A, 80, "REJ", "syn", False]),
        ((SYN | RST, 2, 84), (SYN | ACK,), [A, 80, "RSTO", "syn", False]),
        ((ACK,), (RST,), [A, 80, "RSTRH", "flags", False]),
    ],
)
def test_two_directions_are_one_connection_in_either_order(ours, theirs, expected, lag, order):
    records = [one_way(*ours), one_way(*theirs, back=True, at=lag)][::order]
    assert rows_of(*records)[ENDS].to_numpy().tolist() == [expected]


def test_a_reflected_answer_is_its_senders_doing_although_the_victim_resets_it():
    rows = rows_of(one_way(SYN | ACK, back=True), one_way(RST), one_way(SYN | ACK, back=True, sport=40_001))
    assert rows[["src_ip", "probe", "reversed"]].to_numpy().tolist() == [[A, "reply", True]] * 2


def test_the_pieces_of_a_long_connection_are_joined_and_a_port_used_again_is_not():
    pieces = [
        one_way(flags, 100, 50_000, back, at, duration=60)
        for at, flags in [(0, SYN | ACK | PSH), (60, ACK | FIN)]
        for back in (False, True)
    ]
    rows = rows_of(*pieces, one_way(SYN, at=121))
    assert rows[["duration", "orig_packets", "resp_packets"]].to_numpy().tolist() == [
        [120, 200, 200],
        [0, 1, 0],
    ]


def test_a_ping_and_its_reply_are_paired():
    ping = {"protocol": 1, "one_way": True, "orig_packets": 1, "orig_ip_bytes": 84, "dport": 0}
    rows = rows_of(record(0, B, A, 0, **ping), record(0, A, B, 8, **ping))
    assert rows[["src_ip", "src_port", "src_bytes", "dst_bytes"]].to_numpy().tolist() == [[A, 8, 56, 56]]


def test_what_a_log_lacks_is_missing_and_accuses_nobody():
    bare = [record(n / 100, dport=n) for n in range(1, 2000)]
    rows = rows_of(*bare)
    lacking = [
        "flag",
        "src_bytes",
        "orig_packets",
        "urgent",
        "num_failed_logins",
        "held_open",
        "login_failures",
    ]
    assert rows[lacking].isna().all(axis=None)
    assert not found(bare)


def test_a_scan_shows_without_flags_and_the_acks_of_a_download_are_no_flood():
    assert found(one_way(None, dport=n, at=n / 10) for n in range(1, 100)) == {("scan", A, Verdict.MALICIOUS)}
    assert not found([one_way(ACK, 90_000, 90_000 * 52, duration=10)])


def test_failed_logins_in_a_log_stop_at_suspicious_since_they_may_be_keys():
    def sessions(admitted):
        return [
            record(n, sport=5000 + n, dport=22, state="SF", refused_logins=3, logged_in=admitted)
            for n in range(30)
        ]

    assert found(sessions(False)) == {("guess", A, Verdict.SUSPICIOUS)}
    assert not found(sessions(True))


def test_records_that_cannot_be_used_are_counted_by_cause():
    records = [record(), record(src="gateway"), record(protocol=47), record() | {"ts": None}]
    counts = extract(saved(records), host=host()).attrs["counts"]
    assert (counts.pop("records"), counts.pop("connections"), list(counts.values())) == (4, 1, [1, 1, 1])


def test_the_order_of_a_log_changes_nothing():
    records = scan() + [record(n + 0.05, B, A, 1000 + n, state="SF") for n in range(600)]
    shuffled = random.Random(0).sample(records, len(records))
    pd.testing.assert_frame_equal(
        *(rows_of(*rows).sort_values(["ts", "src_ip"], ignore_index=True) for rows in (records, shuffled))
    )


def test_records_that_come_too_late_to_be_sorted_are_no_flood_and_still_show_a_scan(monkeypatch):
    monkeypatch.setattr(ordering, "MOST_HELD", 1000)
    retries = [record(n / 10, "192.0.2.9", sport=1024 + n, state="S0", orig_packets=1) for n in range(4000)]
    later = [record(5000 + n / 10, B, A, 1024 + n, state="SF") for n in range(4000)]
    assert found([*later, *retries, *scan()]) == {("scan", A, Verdict.MALICIOUS)}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.integers(0, 10**9), min_size=1), max_size=6))
def test_the_steady_clock_never_steps_back(releases):
    clock = SteadyClock()
    for times in releases:
        before, places = clock.now, clock.place(np.sort(times))
        assert before <= places.min() <= places.max() == clock.now


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.integers(0, 63), st.integers(1, 9), st.booleans(), st.floats(0, 30)), min_size=1)
)
def test_joining_loses_no_packet(pieces):
    rows = rows_of(*(one_way(flags, n, 60 * n, back, at, duration=2.0) for flags, n, back, at in pieces))
    assert rows[["orig_packets", "resp_packets"]].sum(axis=None) == sum(piece[1] for piece in pieces)


def test_detectors_run_on_logs_and_an_extractor_of_payload_is_named_and_left_blank(caplog):
    class Named(Detector):
        name = "named"

        def detect(self, rows):
            return [
                Evidence(row, "listed", "a bad name")
                for row in np.flatnonzero(rows["dst_name"] == "bad.test")
            ]

    class Reader(Extractor):
        name, columns, payload = "reader", (Column("read", "Bytes"),), (PayloadRequest(9),)

        def extract(self, rows, payload):
            return pd.DataFrame({"read": np.zeros(len(rows))})

    records = [record(name="bad.test"), record(1, B, A, name="good.test")]
    with caplog.at_level(logging.INFO):
        assert found(records, sentinel_detectors=[Named]) == {("listed", A, Verdict.SUSPICIOUS)}
    assert "cannot show for certain: break-in, guess, slow-http" in caplog.text
    assert extract(saved(records), host=host(sentinel_extractors=[Reader]))["read"].isna().all()
    assert '"reader" reads payload' in caplog.text


def zeek_log(path, labelled=True):
    """As IoT-23 writes it, with its last three columns set apart by spaces."""
    fields = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto duration orig_bytes resp_bytes conn_state"
    lines = [
        "#separator \\x09",
        "#path\tconn",
        "\t".join(["#fields", *fields.split(), "tunnel_parents   label   detailed-label"]),
    ]
    for n in range(1, 300):
        for cells, label in (
            ((A, 40_000, B, n, "tcp", "-", "-", "-", "S0"), "Malicious   PartOfAHorizontalPortScan"),
            ((f"192.0.2.{50 + n % 9}", 1024 + n, B, 443, "tcp", 0.5, 300 + n, 40 * n, "SF"), "Benign   -"),
        ):
            lines.append(
                "\t".join(map(str, (1_700_000_000 + n / 10, f"C{len(lines)}", *cells, f"-   {label}")))
            )
    Path(path).write_text("\n".join(lines) + "\n")


def test_a_log_is_extracted_labelled_trained_on_and_reported(cli):
    zeek_log("conn.log")
    assert (
        "MALICIOUS scan by 192.0.2.1"
        in cli("analyze", "conn.log", "--report", "r.html", "--records", "r.csv").stdout
    )
    assert pd.read_csv("r.csv")["predicted"].value_counts()["scan"] > 270
    cli("train", "conn.log", "--label-column", "label", "--learner", "st", "-o", "m.model")
    assert "by 192.0.2.1" in cli("analyze", "conn.log", "--model", "m.model").stdout
    assert "Malicious" in cli("evaluate", "m.model", "conn.log").stdout
    piped = cli("extract", "-", "--source", "zeek", input=Path("conn.log").read_text())
    assert len(piped.stdout.splitlines()) == 599


def test_inputs_that_do_not_fit_are_refused_with_their_cause(cli):
    zeek_log("conn.log")
    Path("blob").write_bytes(random.Random(0).randbytes(3000))
    assert "binary" in (error := cli("analyze", "blob", code=1).stderr) and "UTF-8" not in error
    assert "logs have none" in cli("analyze", "conn.log", "--filter", "tcp", code=1).stderr
    with pytest.raises(SentinelError, match="one kind at a time"):
        analyze(["conn.log", saved(scan())], host=host())


def test_evaluate_knows_a_logs_rows_from_training(cli):
    zeek_log("conn.log")
    cli("train", "conn.log", "--learner", "st", "-o", "m.model")
    assert (
        json.loads(cli("evaluate", "m.model", "conn.log", "--json").stdout)["rows_labelled_in_training"] > 500
    )


def test_a_tables_own_protocol_is_learnt_and_named_as_it_is():
    rows = pd.DataFrame(
        {"protocol": ["gre", "esp"] * 50, "label": ["attack", "normal"] * 50, "ts": range(100)}
    )
    rows = rows.assign(src_ip=[A, B] * 50, dst_ip="203.0.113.1")
    rows.to_csv("flows.csv", index=False)
    model = train(rows, learner="st")
    (incident,) = analyze("flows.csv", model=model).incidents
    assert (incident.node, incident.reasons[1]) == (A, "protocol is gre (usually esp)")
    rows.drop(columns="protocol").to_csv("flows.csv", index=False)
    with pytest.raises(SentinelError, match='"protocol"'):
        analyze("flows.csv", model=model)
