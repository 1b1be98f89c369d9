import gzip
import random
import zlib

import pandas as pd
import pytest

from sentinel import SentinelError
from sentinel_logs import Zeek, join, lines
from tests.sentinel_logs import logs
from tests.sentinel_logs.logs import CLIENT, SERVER, START, conn, ndjson, numbers, request, tsv

UNSET = {"duration": None, "orig_bytes": None, "resp_bytes": None}
SYN_ONLY = UNSET | {"conn_state": "S0", "history": "S", "orig_pkts": 1, "resp_pkts": 0, "resp_ip_bytes": 0}
RECORDS = [conn(0), conn(1, **SYN_ONLY), conn(2, proto="udp", history="Dd", service="dns,other")]
CUT = lines.CUT_SHORT


@pytest.fixture
def read(tmp_path):
    return lambda contents, keep=(): logs.read(Zeek(), tmp_path, contents, keep)


@pytest.fixture
def one(read):
    return lambda **changes: read({"conn.log": tsv("conn", [conn(0, **changes)])})[0][0]


def test_a_conn_record_gives_every_column(one):
    assert one() == {
        "ts": START + 0.25,
        "src_ip": CLIENT,
        "dst_ip": SERVER,
        "src_port": 1024,
        "dst_port": 443,
        "protocol": 6,
        "duration": 1.5,
        "state": "SF",
        "orig_flags": 0x13,
        "resp_flags": 0x13,
        "orig_packets": 5,
        "resp_packets": 4,
        "orig_bytes": 100,
        "resp_bytes": 2000,
        "orig_ip_bytes": 300,
        "resp_ip_bytes": 2160,
        "name": None,
        "refused_logins": None,
        "logged_in": None,
    }


def changed(change):
    return [change(record) for record in RECORDS]


def nested(record):
    inner = {key[3:]: value for key, value in record.items() if key.startswith("id.")}
    return {key: value for key, value in record.items() if not key.startswith("id.")} | {"id": inner}


FRAME = pd.DataFrame(RECORDS)
SAVED_AS = {
    "json": ndjson(RECORDS),
    "underscores": ndjson(RECORDS).replace('"id.', '"id_'),
    "nested": ndjson(changed(nested)),
    "iso": ndjson(changed(lambda r: r | {"ts": logs.iso(r["ts"])})),
    "milliseconds": ndjson(changed(lambda r: r | {"ts": int(r["ts"] * 1000)})),
    "numbers in quotes": ndjson(changed(lambda r: {k: v if v is None else str(v) for k, v in r.items()})),
    "dashes in json": ndjson(changed(lambda r: {k: logs.cell(v) for k, v in r.items()})),
    "styles change": ndjson([RECORDS[0], nested(RECORDS[1]), RECORDS[2] | {"ts": logs.iso(START + 2.25)}]),
    "pandas": FRAME.to_csv(),
    "pandas dates": FRAME.assign(ts=pd.to_datetime(FRAME.ts, unit="s")).to_csv(index=False),
    "pandas json": FRAME.to_json(orient="records", lines=True),
    "spreadsheet": "\ufeffMy log\r\n" + FRAME.to_csv(sep=";", decimal=",", lineterminator="\r\n") + ";;;\r\n",
    "all quoted": FRAME.to_csv(quoting=1, index=False),
    "utf-16": tsv("conn", RECORDS).encode("utf-16"),
    "zeek-cut": "\t".join(RECORDS[0]) + "\n" + logs.rows(RECORDS),
    "no last line end": "\t".join(RECORDS[0]) + "\n" + logs.rows(RECORDS).rstrip(),
    "empty for unset": tsv("conn", RECORDS).replace("\t-\t-\t-", "\t(empty)\t-\t-"),
    "columns change": tsv("conn", RECORDS[:1])
    + tsv("conn", [dict(reversed(r.items())) for r in RECORDS[1:]]),
    "csv columns change": FRAME[:1].to_csv() + FRAME[1:].iloc[:, ::-1].to_csv(),
    "formats change": tsv("conn", RECORDS[:1]) + ndjson(RECORDS[1:2]) + tsv("conn", RECORDS[2:]),
    "after another kind": tsv("weird", [request(9, name="odd")]) + tsv("conn", RECORDS),
    "json of mixed kinds": ndjson([request(9, name="odd"), *RECORDS, request(8, name="odd")]),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("block_size", [50, 1 << 20])
def test_every_way_to_save_a_log_gives_the_same_rows(read, monkeypatch, form, block_size):
    expected = read({"conn.log": tsv("conn", RECORDS)})
    monkeypatch.setattr(lines, "BLOCK_SIZE", block_size)
    assert read({"export": SAVED_AS[form]}) == expected


@pytest.mark.parametrize(
    ("history", "flags"),
    [
        *[("S", (2, 0)), ("Sr", (2, 4)), ("ShR", (6, 18)), ("F", (1, 0)), ("^hA", (16, 18))],
        *[(None, (None, None)), ("(empty)", (None, None)), ("^", (None, None)), ("Chd", (None, 18))],
    ],
)
def test_flags_are_what_the_history_shows_and_otherwise_unknown(one, history, flags):
    row = one(history=history)
    assert (row["orig_flags"], row["resp_flags"]) == flags


@pytest.mark.parametrize(
    ("address", "ports", "expected"),
    [(CLIENT, (13, 14), (1, 13, 0)), (CLIENT, (3, 13), (1, 3, 13)), ("fe80::1", (135, 136), (58, 135, 0))],
)
def test_icmp_ports_are_type_and_code(one, address, ports, expected):
    row = one(proto="icmp", **{"id.orig_h": address, "id.orig_p": ports[0], "id.resp_p": ports[1]})
    assert (row["protocol"], row["src_port"], row["dst_port"]) == expected


def test_other_protocols_have_their_number(one):
    assert one(proto="unknown_transport", ip_proto=47)["protocol"] == 47


def test_a_garbled_protocol_is_counted_and_not_guessed(read):
    assert read({"conn.log": tsv("conn", [conn(0, proto="tcp.")])}) == ([], {"without a known proto": 1})


def test_a_lone_packet_lasts_no_time_and_has_no_payload_size(one):
    row = one(**SYN_ONLY)
    assert (row["duration"], row["orig_bytes"]) == (0, None)


def test_labels_set_apart_by_spaces_are_kept(read):
    name = "tunnel_parents   label   detailed-label"
    records = [conn(0) | {name: "-   Malicious   C&C"}, conn(1) | {name: "(empty)   Benign   -"}]
    for record in records:
        del record["tunnel_parents"]
    for text in tsv("conn", records), pd.DataFrame(records).to_csv():
        rows, _ = read({"conn.log.labeled": text}, keep=["Label", "detailed-label", "absent"])
        assert [(row["Label"], row["detailed-label"]) for row in rows] == [
            ("Malicious", "C&C"),
            ("Benign", None),
        ]
        assert "absent" not in rows[0]


@pytest.mark.parametrize("write", [ndjson, lambda records: tsv("conn", records)])
def test_kept_columns_are_text_wherever_they_stand(read, write):
    rows, _ = read({"conn.log": write([{"LABEL": 1} | conn(0)])}, keep=["label", "uid", "orig_pkts"])
    assert [rows[0][name] for name in ("label", "uid", "orig_pkts", "orig_packets")] == [
        "1",
        conn(0)["uid"],
        "5",
        5,
    ]


@pytest.mark.parametrize("write", [ndjson, lambda records: tsv("conn", records)])
def test_damage_costs_only_the_damaged_lines(read, write):
    chance = random.Random(1)
    text = write([conn(number) for number in range(1500)]).encode().splitlines(keepends=True)
    records = [index for index, line in enumerate(text) if not line.startswith(b"#")]
    damaged = chance.sample(range(1, 1500), 20)
    for number in damaged:
        text[records[number]] = text[records[number]][: chance.randrange(1, 70)] + b"\xff\0\n"
    rows, skipped = read({"conn.log": b"".join(text)})
    assert numbers(rows) == [number for number in range(1500) if number not in damaged]
    assert skipped == {CUT: 20}


def test_a_cut_gzip_keeps_every_whole_line(read):
    packed = gzip.compress(tsv("conn", [conn(number) for number in range(5000)]).encode())
    packed = packed[: len(packed) * 2 // 3]
    whole = zlib.decompressobj(31).decompress(packed).count(b"\n") - 8
    rows, skipped = read({"conn.log.gz": packed})
    assert (numbers(rows), skipped) == (list(range(whole)), {CUT: 1})


def test_unreadable_values_are_counted_by_field(read):
    records = [conn(0), conn(1, ts="soon"), conn(2, **{"id.resp_p": 70000}), conn(3, **{"id.orig_h": None})]
    rows, skipped = read({"conn.log": tsv("conn", records)})
    assert numbers(rows) == [0]
    assert skipped == {"unreadable ts": 1, "unreadable id.resp_p": 1, "without id.orig_h": 1}


@pytest.mark.parametrize("change", [{"ts": "1.7E+09"}, {"ts": "01/02/2024 10:00"}, {"orig_bytes": "1,234"}])
def test_a_spreadsheets_formatting_is_refused_with_the_value(read, change):
    with pytest.raises(SentinelError) as error:
        read({"conn.csv": pd.DataFrame([conn(0), conn(1) | change]).to_csv()})
    assert next(iter(change.values())) in str(error.value)


@pytest.mark.parametrize("write", [ndjson, lambda r: tsv("conn", r), lambda r: pd.DataFrame(r).to_csv()])
def test_a_lacking_column_is_named(read, write):
    with pytest.raises(SentinelError, match=r'conn log without "id\.resp_h"'):
        read({"conn.log": write([{key: value for key, value in conn(0).items() if key != "id.resp_h"}])})


def test_a_log_cut_down_to_its_states_is_refused_as_zeeks(read):
    with pytest.raises(SentinelError, match='conn log without "ts"'):
        read({"states": "#fields\thistory\tconn_state\nS\tS0\n"})


def test_a_json_array_is_refused_with_the_remedy(read):
    with pytest.raises(SentinelError, match="jq -c"):
        read({"conn.json": FRAME.to_json(orient="records")})


REQUESTS = {
    "dns": [request(0, query="second.example", ts=START + 0.9), request(0, query="First.example")],
    "http": [request(1, host="web.example:8080"), request(2, host="[2001:db8::1]:80")],
    "ssl": [request(3, server_name="tls.example"), request(7, server_name=None)],
    "ssh": [
        request(4, auth_success=True, auth_attempts=3),
        request(5, auth_success=False, auth_attempts=3),
        request(6, auth_success=None, auth_attempts=0),
    ],
}
ANSWERS = [
    *[(name, None, None) for name in ("First.example", "web.example", "[2001:db8::1]", "tls.example")],
    *[(None, 2, True), (None, 3, False), (None, None, None), (None, None, None)],
]


def answers(rows):
    return [(row["name"], row["refused_logins"], row["logged_in"]) for row in rows]


@pytest.mark.parametrize("write", [tsv, lambda path, records: ndjson(records)])
@pytest.mark.parametrize("in_one_file", [False, True])
def test_names_and_logins_come_from_the_other_logs(read, write, in_one_file):
    every = {"conn": [conn(number) for number in range(8)], **REQUESTS}
    files = {f"{path}.log": write(path, records) for path, records in every.items()}
    rows, skipped = read({"all.log": "".join(files.values())} if in_one_file else files)
    assert (answers(rows), skipped) == (ANSWERS, {})


def test_without_a_conn_log_each_uid_is_one_connection(read):
    rows, _ = read({f"{path}.log": tsv(path, records) for path, records in REQUESTS.items()})
    assert answers(rows) == ANSWERS
    assert [(row["ts"], row["protocol"], row["src_ip"]) for row in rows[:2]] == [
        (START + 0.25, 17, CLIENT),
        (START + 1.25, 6, CLIENT),
    ]
    assert "orig_bytes" not in rows[0]


@pytest.mark.parametrize("with_conn", [True, False])
def test_hourly_folders_far_larger_than_the_join_are_joined_whole(read, monkeypatch, with_conn):
    monkeypatch.setattr(lines, "BLOCK_SIZE", 4000)
    monkeypatch.setattr(join, "MOST_WAITING", 300)
    monkeypatch.setattr(join, "HELD_BACK", 100)
    files = {}
    for hour in 3, 0, 2, 1:
        span = range(hour * 400, hour * 400 + 400)
        name = "current/{}.log" if hour == 3 else f"2023-11-14/{{}}.0{hour}:00:00-0{hour + 1}:00:00.log.gz"
        files[name.format("dns")] = tsv("dns", [request(n, query=f"n{n}") for n in span])
        if with_conn:
            files[name.format("conn")] = tsv("conn", [conn(n) for n in span])
    rows, skipped = read({k: gzip.compress(v.encode()) if k.endswith("gz") else v for k, v in files.items()})
    assert ([row["name"] for row in rows], skipped) == ([f"n{n}" for n in range(1600)], {})


def test_other_logs_are_passed_over_and_no_connection_counts_twice(read):
    files = {
        "conn.log": tsv("conn", RECORDS),
        "conn_long.log": tsv("conn_long", RECORDS),
        "conn-2.log": tsv("conn-2", RECORDS),
        "open_conn.log": ndjson(RECORDS),
        "json_streaming_conn.log": ndjson(RECORDS),
        "quic.log": ndjson([request(0, history="Ii", server_name="x")]),
        "weird.log": tsv("weird", [request(9, name="odd")]),
        "stats.log": ndjson([{"ts": START, "peer": "zeek"}]),
        "ssh.log": "",
        "stderr.log": "listening on eth0\n",
        "conn-summary.00:00:00-01:00:00.log.gz": gzip.compress(b">== Total === 2023-11-14\n"),
    }
    rows, skipped = read(files)
    assert (numbers(rows), skipped) == ([0, 1, 2], {})


def test_a_url_cannot_pass_for_a_header(read):
    records = [request(n, host="a", uri="/,ts,id.orig_h,id.resp_h,") for n in range(3)]
    rows, _ = read({"cut.tsv": "\t".join(records[0]) + "\n" + logs.rows(records)})
    assert numbers(rows) == [0, 1, 2]
