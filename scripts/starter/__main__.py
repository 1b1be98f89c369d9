"""Record traffic in the lab, add made-up scenes, and train the starter model on views of both. Needs root."""

import argparse
import logging
import random
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from lab import unavailable
from scripts.starter import lab_attacks, lab_everyday
from scripts.starter.examples import examples, made_up
from scripts.starter.model import score, write_starter
from scripts.starter.recordings import Recording
from scripts.starter.stage import record
from sentinel import Host

PROGRAMS = (
    "nmap masscan hping3 hydra slowhttptest sshd ssh vsftpd nginx dnsmasq curl chromium tcpdump nft openssl"
)
DRAWS, TEST_DRAWS = 30, 10


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.starter", description=__doc__)
    parser.add_argument(
        "--recordings", type=Path, default=Path("build/starter"), help="kept for the next run"
    )
    folder = parser.parse_args().recordings
    if reason := unavailable(*PROGRAMS.split()):
        parser.error(reason)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    folder.mkdir(parents=True, exist_ok=True)
    recorded = record(lab_attacks.SCENARIOS + lab_everyday.SCENARIOS, folder)
    host, chance = Host(), random.Random(0)
    with TemporaryDirectory() as name:
        scratch = Path(name)

        def rows_of(recordings: Iterable[Recording], views: int) -> pd.DataFrame:
            return pd.concat(
                (examples(item, host, scratch, chance, views) for item in recordings), ignore_index=True
            )

        real = rows_of(recorded, 6).assign(made_up=False)
        made = rows_of(made_up(scratch, 0, DRAWS), 3).assign(made_up=True)
        model = write_starter(pd.concat([real, made], ignore_index=True), host)
        print(f"Learnt {len(real):,} rows of {len(recorded)} recordings and {len(made):,} of made-up scenes.")
        print(
            "On scenes from another seed:",
            score(model, rows_of(made_up(scratch, 1, TEST_DRAWS), 3)),
            sep="\n",
        )


main()
