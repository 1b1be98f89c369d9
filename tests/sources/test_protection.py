"""No output replaces an input, or becomes one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import sentinel
from sentinel import Host, SentinelError
from sentinel.testing import Capture
from sentinel.training.dataset import gather
from tests.commands import run


@pytest.fixture(autouse=True)
def inputs(own_folders):
    for folder in "caps", "tables", "disk":
        Path(folder).mkdir()
    capture = Capture()
    for port in range(1, 200):
        capture.tcp("203.0.113.7", "192.0.2.1", port, at=port / 100).refused()
    capture.write("caps/a.pcap")
    rows = pd.DataFrame({"rate": [1.5, 2.5, 90.5, 95.5] * 5})
    rows.assign(label=["normal", "normal", "attack", "attack"] * 5).to_csv("tables/a.csv", index=False)
    os.link("caps/a.pcap", "hard.json")
    os.link("tables/a.csv", "hard.csv")
    Path("tables/linked").symlink_to("../disk")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "analyze caps --eve caps/a.pcap",
        "analyze caps --report caps/a.pcap",
        "analyze caps/a.pcap --eve hard.json",
        "analyze tables --records tables/a.csv",
        "analyze tables --records tables/scored.csv",
        "analyze tables --eve disk/alerts.json",
        "analyze tables --records hard.csv",
        "analyze caps --eve out --report disk/../out",
        "extract caps -o hard.json",
        "train caps -o caps/a.pcap",
        "train tables -o tables/a.csv",
        "train tables/a.csv -o hard.csv",
        "evaluate some.model tables --report tables/a.csv",
        "label tables --no-input --labels tables/labels.csv",
        "inspect caps --incident 0 -o caps/incident.pcap",
        "demo -o same --report same",
    ],
)
def test_a_command_stops_before_it_writes_to_what_it_reads(command):
    before = contents()
    assert "Write " in run(*command.split(), code=1).stderr
    assert contents() == before


def test_results_may_lie_beside_captures_and_are_never_read():
    for _ in range(2):
        run("analyze", "caps", "--eve", "caps/alerts.json", "--records", "caps/rows.csv")
        assert len(pd.read_csv("caps/rows.csv")) == 199


def test_a_capture_on_standard_input_is_kept(cli):
    before = contents()
    with Path("caps/a.pcap").open() as file:
        assert "already used" in cli("analyze", "-", "--eve", "caps/a.pcap", stdin=file, code=1).stderr
    assert "is a capture" in cli("train", "-", "-o", "caps/a.pcap", input="", code=1).stderr
    assert contents() == before


def test_the_python_api_and_the_settings_keep_inputs_too():
    before = contents()
    for how in {"eve": Path("caps/a.pcap")}, {"host": Host({"eve": {"path": "caps/a.pcap"}})}:
        with pytest.raises(SentinelError, match="is a capture"):
            sentinel.analyze("caps", **how)
    assert contents() == before


@pytest.mark.parametrize(("mode", "flag"), [("a", True), ("w", True), ("w", False)])
def test_alerts_on_standard_output_join_what_else_is_there(mode, flag):
    words = [sys.executable, "-m", "sentinel", "analyze", "caps", *["--eve", "/dev/stdout"] * flag]
    with Path("all.log").open(mode) as log:
        print("yesterday", file=log, flush=True)
        environment = os.environ | {"SENTINEL_EVE__PATH": "/dev/stdout"}
        subprocess.run(words, stdout=log, env=environment, check=True)
    first, alert, *rest = Path("all.log").read_text().splitlines()
    assert (first, json.loads(alert)["src_ip"]) == ("yesterday", "203.0.113.7")
    assert any("MALICIOUS scan" in line for line in rest)


def test_a_table_that_is_reached_twice_is_read_once():
    assert len(gather(["tables", "tables/a.csv", "hard.csv"], host=Host()).rows) == 20


def test_records_keep_a_tables_own_columns_beside_the_scores():
    own = {"confidence": "high", "predicted": "by hand", "novel": 7, "input_novel": 8}
    pd.read_csv("tables/a.csv").assign(**own).to_csv("own.csv", index=False)
    sentinel.train("tables/a.csv", learner="ds-adaboost", baseline=False).save("a.model")
    run("analyze", "own.csv", "--model", "a.model", "--records", "out.csv")
    rows = pd.read_csv("out.csv")
    kept = ["input_confidence", "input_predicted", "input_input_novel", "input_novel"]
    assert rows[kept].drop_duplicates().to_numpy().tolist() == [list(own.values())]
    assert rows["predicted"].tolist() == rows["label"].tolist()
