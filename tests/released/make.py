"""Writes one of each file that sentinel keeps, by using it as a person does. It needs the lab, so root.

At a release, from its commit: python -m tests.released.make tests/released/VERSION
"""

import csv
import json
import lzma
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
from sentinel.starter import MODEL

from lab import clients, servers
from lab.network import Lab
from lab.sentinels import Sentinel
from sentinel.testing import Capture

ATTACKERS = {"203.0.113.7": "scan", "203.0.113.66": "guess"}
START = 1_700_000_000
SMALL = "--set trees=6 --set leaves=48"
"""The default forest takes a megabyte."""


def sentinel(words):
    command = [sys.executable, "-m", "sentinel", *words.split()]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def answer(labels, truth):
    """Fill in the blank labels, as in a spreadsheet."""
    with Path(labels).open(newline="", encoding="utf-8-sig") as file:
        lines = list(csv.DictReader(file))
    with Path(labels).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(lines[0]))
        writer.writeheader()
        writer.writerows(line | {"label": line["label"] or truth(line)} for line in lines)


def office():
    """Web clients, a port scan and guessed FTP passwords; a job whose class only labels can teach."""
    capture, chance = Capture(START), random.Random(0)
    for number in range(80):
        page = capture.tcp(f"192.0.2.{100 + number % 10}", "192.0.2.10", 443, at=number).handshake()
        page.send(chance.randint(200, 900)).reply(chance.randint(300, 3000)).close()
    for number, port in enumerate(chance.sample(range(1, 5000), 150)):
        capture.tcp("203.0.113.7", "192.0.2.10", port, at=10 + number / 100).refused()
    for number in range(30):
        login = capture.tcp("203.0.113.66", "192.0.2.11", 21, at=30 + number / 2).handshake()
        login.reply(b"220 Ready\r\n")
        for _ in range(3):
            login.send(b"USER demo\r\n").reply(b"331 Password\r\n").send(b"PASS demo\r\n")
            login.wait(1).reply(b"530 Login incorrect\r\n")
        login.close()
    for number in range(30):
        capture.udp("192.0.2.40", "198.51.100.9", 5140, at=2.5 * number).send(1200 + number).reply(8)
    plain = capture.write("office.pcap")
    Path("office.pcap.xz").write_bytes(lzma.compress(plain.read_bytes()))
    plain.unlink()

    sentinel("extract office.pcap.xz -o office.parquet")
    rows = pd.read_parquet("office.parquet")
    senders = dict(zip(rows["community_id"], rows["src_ip"], strict=True))
    classes = ATTACKERS | {"192.0.2.40": "upload"}
    for _ in range(3):
        sentinel("label office.pcap.xz --labels office-labels.csv --no-input")
        answer("office-labels.csv", lambda line: classes.get(senders[line["community_id"]], "normal"))
    sentinel(f"train office.pcap.xz {SMALL} -o unlabelled.model")
    taught = "--labels office-labels.csv --verdict upload=malicious"
    sentinel(f"train office.pcap.xz {taught} {SMALL} -o labelled.model")


def zeek():
    fields = {
        "ts": "time", "uid": "string", "id.orig_h": "addr", "id.orig_p": "port", "id.resp_h": "addr",
        "id.resp_p": "port", "proto": "enum", "service": "string", "duration": "interval",
        "orig_bytes": "count", "resp_bytes": "count", "conn_state": "string", "local_orig": "bool",
        "local_resp": "bool", "missed_bytes": "count", "history": "string", "orig_pkts": "count",
        "orig_ip_bytes": "count", "resp_pkts": "count", "resp_ip_bytes": "count",
        "tunnel_parents": "set[string]",
    }  # fmt: skip
    lines = ["#separator \\x09", "#set_separator\t,", "#empty_field\t(empty)", "#unset_field\t-"]
    lines += ["#path\tconn", "\t".join(["#fields", *fields]), "\t".join(["#types", *fields.values()])]
    chance = random.Random(0)
    for number in range(150):
        if number % 3 == 0:
            ends = "203.0.113.7", 40000 + number, "192.0.2.10", chance.randrange(1, 5000)
            rest = "-", f"{chance.random() / 1000:.6f}", 0, 0, "REJ", "F", "T", 0, "Sr", 1, 44, 1, 40
        else:
            ends = f"192.0.2.{100 + number % 10}", 50000 + number, "192.0.2.10", 443
            up, down = chance.randint(200, 900), chance.randint(300, 3000)
            rest = "ssl", f"{chance.random():.6f}", up, down, "SF", "T", "T", 0, "ShADadFf"
            rest += 6, up + 320, 5, down + 268
        cells = f"{START + number / 5:.6f}", f"C{chance.getrandbits(64):016x}", *ends, "tcp", *rest, "-"
        lines.append("\t".join(map(str, cells)))
    Path("conn.log").write_text("\n".join(lines) + "\n")
    for _ in range(2):
        sentinel("label conn.log --labels conn-labels.csv --no-input")
        answer("conn-labels.csv", lambda line: "scan" if int(line["row"]) % 3 == 1 else "normal")
    sentinel(f"train conn.log --labels conn-labels.csv {SMALL} -o conn.model")


def watched():
    """198.18.0.3 browses, and 198.18.0.5 scans and is blocked. Then an operator edits the store."""
    with Lab() as lab:
        server, client, scanner = map(lab.host, ("server", "client", "scanner"))
        servers.web(server)
        records = server.folder / "records"
        words = "eth0", "--block", "--block-unverified", "--records", records
        watch = Sentinel(server, *words, settings="watch.records_every = 3")
        for _ in range(30):
            clients.fetch(client, server.ip)
        scanner.run("nmap", "-n", "-Pn", "-sS", "--max-retries=0", "-p1-150", server.ip)
        watch.wait_for("Blocked")
        watch.stop()
        watch.nodes("block", "203.0.113.9", "--for", "30d", "--reason", "guessed passwords")
        watch.nodes("block", "2001:db8:7::/64", "--for", "30d")
        watch.nodes("block", "obs:3", "--reason", "flooded headers")
        watch.nodes("block", "203.0.113.10")
        watch.nodes("release", "203.0.113.10", "--reason", "a mistake")
        watch.nodes("allow", "192.0.2.0/28", "--reason", "Büro, first floor")
        history = json.loads(watch.nodes("history", "--json"))
        Path("history.json").write_text(json.dumps(history, indent=1) + "\n")
        shutil.copy(server.folder / "nodes.db", "nodes.db")
        shutil.copytree(records, "records")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    shutil.copy(MODEL, "starter.model")
    office()
    zeek()
    watched()
