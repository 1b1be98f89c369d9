"""Run from the project's root, on an idle machine: python -m benchmarks.speed [SECTION ...]

start     --help, a small capture, and the one-time compile
captures  extract, analyze and the Python API, beside Argus and NFStream where they are installed
learning  train, evaluate and label, beside scikit-learn
scaling   ten times the input, in everyday and hostile shapes
live      watch beside NFStream, in the lab (needs root)
"""

import importlib.util
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.speed import inputs
from benchmarks.speed.timing import SENTINEL, heading, in_turn, once, python, row

ROOT = Path(__file__).parents[2]
CAPTURE = Path("input.pcap")
NFSTREAM = "import sys, nfstream; nfstream.NFStreamer(source=sys.argv[1], n_dissections=0).to_csv('out.csv')"
SKLEARN_TRAIN = """
import joblib, pandas
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.semi_supervised import SelfTrainingClassifier
table = pandas.read_csv("pool.csv")
y = pandas.factorize(table.pop("label"))[0]
joblib.dump(SelfTrainingClassifier(ExtraTreesClassifier(n_jobs=-1)).fit(table, y), "model.joblib")
"""
SKLEARN_EVALUATE = """
import joblib, pandas
from sklearn.metrics import classification_report
table = pandas.read_csv("test.csv")
y = pandas.factorize(table.pop("label"))[0]
print(classification_report(y, joblib.load("model.joblib").predict(table)))
"""


def start():
    small = inputs.office(CAPTURE, 300)
    commands = {
        "`python -c 'import numba, pandas'`": python("import numba, pandas"),
        "`sentinel --help`": [*SENTINEL, "--help"],
        "`sentinel extract`, 300 connections": [*SENTINEL, "extract", small, "-o", "out.csv"],
        "`sentinel analyze`, 300 connections": [*SENTINEL, "analyze", small],
    }
    heading("Start-up", "Time")
    for name, timing in zip(commands, in_turn(*commands.values(), runs=7), strict=True):
        row(name, timing)
    first = [*SENTINEL, "analyze", small, "--records", "out.csv"]
    row("The first `analyze --records`, which compiles", once(first, NUMBA_CACHE_DIR="empty"))


def captures():
    heading("Input", "`extract`", "Argus and ra", "`analyze`", "NFStream", "`sentinel.extract()`")
    for name, make in {
        "1,000 connections": lambda: inputs.office(CAPTURE, 1000),
        "300,000 connections": lambda: inputs.office(CAPTURE, 300_000),
        "The same, pcapng": lambda: inputs.as_pcapng(CAPTURE),
        "100,000, gzip": lambda: inputs.gzipped(inputs.office(CAPTURE, 100_000)),
        "300,000, IPv6": lambda: inputs.office(CAPTURE, 300_000, "ipv6"),
        "300,000, in VXLAN": lambda: inputs.office(CAPTURE, 300_000, tunnel=True),
        "500,000 forged SYNs": lambda: inputs.hostile(CAPTURE, "forged sources", 500_000),
    }.items():
        path = make()
        read = f"gzip -dc {path} | argus -X -r -" if path.suffix == ".gz" else f"argus -X -r {path}"
        argus = ["sh", "-c", f"{read} -w out.argus && ra -n -c, -r out.argus >out.csv"]
        extract, argus, analyze, nfstream, api = in_turn(
            [*SENTINEL, "extract", path, "-o", "out.csv"],
            # Argus gives one flow for a whole VXLAN tunnel, which is another job.
            argus if shutil.which("argus") and "VXLAN" not in name else None,
            [*SENTINEL, "analyze", path, "--eve", "out.json"],
            python(NFSTREAM, path) if importlib.util.find_spec("nfstream") and path.suffix != ".gz" else None,
            python("import sys, sentinel; sentinel.extract(sys.argv[1])", path),
        )
        row(
            name,
            extract,
            argus and argus.beside(extract),
            analyze,
            nfstream and nfstream.beside(analyze),
            api,
        )


def learning():
    heading("Rows, 300 labelled", "`train`", "scikit-learn", "`evaluate`", "scikit-learn", "`label --ask 50`")
    for size in 5_000, 200_000:
        x, y = make_classification(2 * size, 30, n_informative=12, n_classes=4, class_sep=2, random_state=0)
        table = pd.DataFrame(x.round(3)).add_prefix("x").assign(label=pd.Series(y).map("class {}".format))
        table[:size].assign(label=table.label[:300]).to_csv("pool.csv", index=False)
        table[size:].to_csv("test.csv", index=False)
        train, their_train, evaluate, their_evaluate, label = in_turn(
            [*SENTINEL, "train", "pool.csv", "-o", "model.sentinel"],
            python(SKLEARN_TRAIN),
            [*SENTINEL, "evaluate", "model.sentinel", "test.csv"],
            python(SKLEARN_EVALUATE),
            [*SENTINEL, "label", "pool.csv", "--labels", "out.csv", "--ask", 50, "--no-input"],
        )
        row(f"{size:,}", train, their_train.beside(train), evaluate, their_evaluate.beside(evaluate), label)


def scaling():
    heading("`analyze`", "Input", "Ten times the input", "Ratio")
    shapes = {"30,000 everyday connections": lambda times: inputs.office(CAPTURE, 30_000 * times)}
    for shape in "forged sources", "one sweep", "fragments":
        shapes[f"1,000,000 packets: {shape}"] = lambda times, s=shape: inputs.hostile(
            CAPTURE, s, 10**6 * times
        )
    for name, make in shapes.items():
        small, large = (in_turn([*SENTINEL, "analyze", make(times)], runs=1)[0] for times in (1, 10))
        cells = (f"{timing}, {timing.megabytes:.0f} MB" for timing in (small, large))
        row(name, *cells, f"{large.seconds / small.seconds:.1f}")


def live():
    path = inputs.office(CAPTURE.resolve(), 50_000)
    for figure in "loss", "cpu":
        subprocess.run([sys.executable, "-m", "benchmarks.live", figure, path], cwd=ROOT, check=False)


if __name__ == "__main__":
    sections = {section.__name__: section for section in (start, captures, learning, scaling, live)}
    if not set(sys.argv[1:]) <= set(sections):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in sys.argv[1:] or sections:
            sections[name]()
