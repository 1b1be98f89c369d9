"""Builders of Zeek's and Suricata's logs."""

import json
from datetime import datetime, timedelta, timezone

from sentinel import InputFile, Reading

START = 1_700_000_000
CLIENT, SERVER = "10.0.0.1", "192.0.2.7"


def ends(number):
    return {
        "ts": START + number + 0.25,
        "uid": f"C{number:017}",
        "id.orig_h": CLIENT,
        "id.orig_p": 1024 + number % 60000,
        "id.resp_h": SERVER,
        "id.resp_p": 443,
    }


def conn(number, **changes):
    rest = {
        "proto": "tcp",
        "service": None,
        "duration": 1.5,
        "orig_bytes": 100,
        "resp_bytes": 2000,
        "conn_state": "SF",
        "history": "ShADadFf",
        "orig_pkts": 5,
        "orig_ip_bytes": 300,
        "resp_pkts": 4,
        "resp_ip_bytes": 2160,
        "tunnel_parents": None,
    }
    return ends(number) | rest | changes


def request(number, **fields):
    return ends(number) | fields


def cell(value):
    return "-" if value is None else "FT"[value] if isinstance(value, bool) else str(value)


def header(path, names):
    return (
        "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n"
        f"#path\t{path}\n#open\t2023-11-14-22-13-20\n"
        + "\t".join(["#fields", *names])
        + "\n"
        + "\t".join(["#types", *["string"] * len(names)])
        + "\n"
    )


def rows(records):
    return "".join("\t".join(map(cell, record.values())) + "\n" for record in records)


def tsv(path, records):
    return header(path, list(records[0])) + rows(records) + "#close\t2023-11-14-23-00-00\n"


def ndjson(records):
    present = ({key: value for key, value in record.items() if value is not None} for record in records)
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in present)


def iso(seconds):
    return datetime.fromtimestamp(seconds, timezone(timedelta(hours=2))).strftime("%Y-%m-%dT%H:%M:%S.%f%z")


def event(number, kind, body, **changes):
    return {
        "timestamp": iso(START + number + 0.5),
        "flow_id": 2**51 + number,
        "event_type": kind,
        "src_ip": CLIENT,
        "src_port": 1024 + number % 60000,
        "dest_ip": SERVER,
        "dest_port": 443,
        "proto": "TCP",
        kind: body,
    } | changes


def span(number):
    return {"start": iso(START + number + 0.25), "end": iso(START + number + 1.75)}


def flow(number, **changes):
    sizes = {"pkts_toserver": 5, "pkts_toclient": 4, "bytes_toserver": 370, "bytes_toclient": 2216}
    tcp = {"tcp_flags": "1f", "tcp_flags_ts": "1b", "tcp_flags_tc": "1e"}
    return event(number, "flow", sizes | span(number), tcp=tcp) | changes


def netflows(number):
    there = event(number, "netflow", {"pkts": 5, "bytes": 370} | span(number), tcp={"tcp_flags": "1b"})
    back = event(number, "netflow", {"pkts": 4, "bytes": 2216} | span(number), tcp={"tcp_flags": "1e"})
    return [there, turned(back)]


def turned(event):
    sides = {"src_ip": "dest_ip", "dest_ip": "src_ip", "src_port": "dest_port", "dest_port": "src_port"}
    return {key: event[sides.get(key, key)] for key in event}


def saved(folder, contents):
    files = []
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        files.append(InputFile.at(folder / name))
    return files


def read(source, folder, contents, keep=()):
    """The rows of the files with these names and contents, and what was skipped."""
    files, reading = saved(folder, contents), Reading(keep=keep)
    assert all(map(source.recognises, files))
    return [row for table in source.read(files, reading) for row in table.to_pylist()], dict(reading.skipped)


def numbers(rows):
    return [int(row["ts"] - START) for row in rows]
