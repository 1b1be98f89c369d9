import json
from pathlib import Path

import pandas as pd
import pytest


def test_a_seed_repeats_a_run_exactly_in_another_process(cli):
    first, again, other = (cli("simulate", "--periods", 3, "--seed", n, "-o", "-").stdout for n in (5, 5, 6))
    assert first == again != other
    assert len(first.splitlines()) == 1 + 3 * 14


def test_thirty_labels_lead_to_a_stopped_flood_and_its_plot(cli):
    cli("simulate", "--periods", 15, "--keep-labels", 30, "-o", "train.csv")
    assert pd.read_csv("train.csv")["label"].value_counts().drop("unknown").tolist() == [10, 10, 10]
    cli("train", "train.csv", "--learner", "mst", "--no-baseline", "-o", "obs.sentinel")
    done = cli(
        "simulate", "--model", "obs.sentinel", "--seed", 7, "--periods", 6, "--flooders", "2,12", "--json"
    )
    result = json.loads(done.stdout)
    assert result["blocked"] == {"2": 3, "12": 3}
    assert result["honest_loss"]["with_sentinel"] < result["honest_loss"]["without_sentinel"]
    assert pd.read_csv("telemetry.csv").query("node == 2 and period > 3")["headers"].tolist() == [0, 0, 0]
    assert Path("burst-loss.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--flooders", "15"], "no node 15"),
        (["--flooders", "3", "--greedy", "3"], "named twice"),
        (["--greedy", "some"], "takes node numbers"),
        (["--attack-at", "31"], "after period 30"),
        (["--plot", "loss.png"], "Add --model"),
    ],
)
def test_an_impossible_run_is_refused_with_its_cause(cli, words, message):
    assert message in cli("simulate", *words, code=1).stderr
    assert not Path("telemetry.csv").exists()
