"""The starter model's incidents on made-up scenes that it has not learnt: `python -m benchmarks.starter`."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from scripts.starter.examples import made_up
from sentinel import Verdict
from sentinel.runs.analysis.analyze import analyze


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10, help="scenes of each kind")
    parser.add_argument("--seed", type=int, default=2, help="the model learnt seed 0")
    options = parser.parse_args()
    results = []
    with TemporaryDirectory() as folder:
        for scene in made_up(Path(folder), options.seed, options.draws):
            incidents = analyze(scene.path).incidents
            own = [item for item in incidents if scene.label in (item.label, "normal")]
            results.append(
                {
                    "class": scene.label,
                    "scene": scene.path.stem.removeprefix(f"{scene.label}-"),
                    "scenes": 1,
                    "alerted": bool(own),
                    "malicious": any(item.verdict is Verdict.MALICIOUS for item in own),
                    "blamed a bystander": any(
                        item.src_ip and item.src_ip not in scene.actors for item in incidents
                    ),
                }
            )
    table = pd.DataFrame(results)
    print(table.groupby(["class", "scene"]).sum().to_string())
    print(table.drop(columns="scene").groupby("class").sum().to_string())


if __name__ == "__main__":
    main()
