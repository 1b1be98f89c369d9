import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from lab.hosts import wait_until
from tests.settings import write_settings


@pytest.fixture(autouse=True)
def controller(own_folders):
    write_settings('[controller]\npath = "decisions.jsonl"\n[policy]\nwait = 1\n')


def orders():
    path = Path("decisions.jsonl")
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [f"{item['action']} {item['node']}" for item in map(json.loads, lines) if "node" in item]


def append(text):
    with Path("live.csv").open("a") as file:
        file.write(text)


@contextmanager
def watching(model):
    words = "-m", "sentinel", "watch", "live.csv", "--model", model, "--block", "--eve", "eve.json"
    with subprocess.Popen([sys.executable, *words], stdin=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()
    assert process.returncode == 0


def expect(*wanted):
    wait_until(lambda: orders() == list(wanted), f"the orders {wanted}", 120)


def test_a_growing_file_leads_to_holds_blocks_and_releases_that_outlast_a_restart(model, lines, cli):
    append("\n".join(lines(a="ss", b="..")) + "\n3,b,0.001,0.")
    with watching(model):
        expect("hold a", "admit a")
        append("8,0.2\n")
        expect("hold a", "admit a", "block b")
        Path("live.csv").rename("live.csv.1")
        append("\n".join(lines(first=4, c="m")) + "\n")
        expect("hold a", "admit a", "block b", "block c")
        cli("nodes", "release", "obs:c")
        expect("hold a", "admit a", "block b", "block c", "admit c")
    Path("decisions.jsonl").unlink()
    append(lines(first=5, d="m")[1] + "\n")
    with watching(model):
        expect("block b", "block d")
    alerts = [json.loads(line) for line in Path("eve.json").read_text().splitlines() if '"alert"' in line]
    assert [alert["sentinel"]["node"] for alert in alerts] == ["obs:a", "obs:b", "obs:c", "obs:d"]


def test_a_named_pipe_that_is_made_after_the_start_is_read_writer_after_writer(model, lines):
    with watching(model):
        decisions = Path("decisions.jsonl")
        wait_until(lambda: decisions.exists() and decisions.read_text(), "the first sync", 120)
        os.mkfifo("live.csv")
        for node in "ab":
            subprocess.run(
                ["tee", "live.csv"], input="\n".join(lines(**{node: "m"})) + "\n", text=True, timeout=60
            )
        expect("block a", "block b")


def test_standard_input_is_read_to_its_end_and_an_allowed_node_is_spared(model, lines, cli):
    cli("nodes", "allow", "obs:b")
    cli("watch", "-", "--model", model, "--block", input="\n".join(lines(b=".m", a=".m")) + "\n")
    assert orders() == ["block a"]


def test_without_block_the_controller_hears_nothing(model, lines, cli):
    done = cli("watch", "-", "--model", model, input="\n".join(lines(a="m")) + "\n")
    assert "obs:a" in done.stdout
    assert not Path("decisions.jsonl").exists()
