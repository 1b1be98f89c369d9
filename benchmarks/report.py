"""What `--report` and `inspect` cost beside a plain analysis: python -m benchmarks.report [CONNECTIONS]"""

import json
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.speed import inputs
from benchmarks.speed.timing import SENTINEL, heading, in_turn, row


def main(connections):
    heading("Input", "`analyze`", "With `--report`", "Page", "`inspect -o`")
    for name, make in {
        "office connections": lambda path: inputs.office(path, connections),
        "forged SYNs": lambda path: inputs.hostile(path, "forged sources", connections),
    }.items():
        path = make(Path("input.pcap"))
        analyze = [*SENTINEL, "analyze", path]
        found = json.loads(subprocess.run([*analyze, "--json"], capture_output=True, check=True).stdout)
        wanted = found["incidents"] and found["incidents"][0]["id"]
        plain, report, inspect = in_turn(
            analyze,
            [*analyze, "--report", "page.html"],
            [*SENTINEL, "inspect", path, "--incident", wanted, "-o", "out.pcap"] if wanted else None,
        )
        row(
            f"{connections:,} {name}",
            plain,
            report,
            f"{Path('page.html').stat().st_size // 1000:,} kB",
            inspect,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
