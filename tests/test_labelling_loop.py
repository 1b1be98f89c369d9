"""From a false alarm to a model without it, as a user gets there."""

import json

import pandas as pd

from sentinel.testing import demo

INVENTORY = "192.0.2.50"
ATTACKERS = {demo.SCANNER: "scan", demo.SWEEPER: "sweep", demo.GUESSER: "guess", demo.STALLER: "slow-http"}


def office(path, at, gap):
    """The demo's traffic and attacks, and an inventory job that pings a mostly empty range."""
    capture = demo.demo_capture()
    for number in range(100, 250):
        ping = capture.ping(INVENTORY, f"192.0.2.{number}", at=at + (number - 100) * gap).send()
        if number % 9 == 0:
            ping.reply()
    return capture.write(path)


def true_class(question):
    sender = question.split()[0]
    return "flood" if sender.startswith("198.18.") else ATTACKERS.get(sender, "normal")


def test_ten_answers_end_a_false_alarm_and_the_attacks_are_still_found(cli, tmp_path):
    def accused(*words):
        incidents = json.loads(cli("analyze", *words, "--json").stdout)["incidents"]
        return {(incident["node"], incident["label"]) for incident in incidents}

    monday, tuesday = office(tmp_path / "monday.pcap", 5, 0.2), office(tmp_path / "tuesday.pcap", 47, 0.25)
    attacks = {*ATTACKERS.items(), (None, "flood")}
    assert accused(monday) == attacks | {(INVENTORY, "sweep")}

    for _ in range(2):
        cli("label", monday, "--labels", "labels.csv", "--ask", 5, "--no-input")
        sheet = pd.read_csv("labels.csv", dtype=str)
        sheet.assign(label=sheet["info_what"].map(true_class)).to_csv("labels.csv", index=False)
    assert len(sheet) == 10

    cli("train", monday, "--labels", "labels.csv", "-o", "office.model", "--no-baseline")
    assert accused(tuesday, "--model", "office.model") == attacks
