"""Reproduce the papers' tables, and write them and their plots into docs/. Run from the project's root:

SENTINEL_DATA=FOLDER python -m benchmarks.papers

It takes about a quarter of an hour of one core.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import platformdirs
from threadpoolctl import threadpool_limits

from benchmarks.papers import hossain, pachghare, plots, report
from benchmarks.papers.data import KDD_FILES

DOCS = Path(__file__).parents[2] / "docs"
SEEDS = 5
EXPERIMENTS: dict[str, list[Callable[[], pd.DataFrame]]] = {
    "whole": [partial(pachghare.whole, name) for name in KDD_FILES],
    "obs": [partial(hossain.obs, 2 * SEEDS)],
    "few-labels": [partial(pachghare.few_labels, 2 * SEEDS)],
    "sampled": [partial(pachghare.sampled, name, SEEDS) for name in KDD_FILES],
    "uci": [partial(hossain.uci, name, SEEDS) for name in hossain.UCI_LABELS],
}


def result(job: Callable[[], pd.DataFrame], path: Path, resume: bool) -> pd.DataFrame:
    if not (resume and path.exists()):
        started = time.process_time()
        with threadpool_limits(1):
            job().to_parquet(path, index=False)
        print(f"{path.stem}: {time.process_time() - started:.0f} s of CPU", file=sys.stderr)
    return pd.read_parquet(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--resume", action="store_true", help="reuse the results that are in --results")
    parser.add_argument(
        "--results",
        type=Path,
        default=platformdirs.user_cache_path("sentinel") / "papers",
        help="where each run's figures are kept (default: %(default)s)",
    )
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    results = {
        name: pd.concat(
            [
                result(job, options.results / f"{name}-{number}.parquet", options.resume)
                for number, job in enumerate(jobs, 1)
            ],
            ignore_index=True,
        )
        for name, jobs in EXPERIMENTS.items()
    }
    report.write(results, DOCS)
    plots.draw(results, DOCS / "papers")


if __name__ == "__main__":
    main()
