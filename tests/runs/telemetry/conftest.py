import pandas as pd
import pytest

import sentinel

HEADER = "Iteration,Node Id,Average delay,Average packet drop rate,Average bandwidth use"
CELLS = {".": "0.001,0.05,0.9", "s": "0.001,0.4,0.6", "m": "0.001,0.8,0.2", "?": "0.5,0.05,0.9", " ": ",,"}


@pytest.fixture(scope="session")
def lines():
    """Telemetry from a mark for each period: . trusted, s suspicious, m malicious, ? novel, space silent."""

    def make(first=1, **nodes):
        periods = range(max(map(len, nodes.values())))
        rows = [
            f"{first + period},{node},{CELLS[marks[period]]}"
            for period in periods
            for node, marks in nodes.items()
            if period < len(marks)
        ]
        return [HEADER, *rows]

    return make


@pytest.fixture(scope="session")
def examples():
    classes = {"trusted": (0.05, 0.9), "suspicious": (0.4, 0.6), "malicious": (0.8, 0.2)}
    rows = [
        (
            step,
            "a",
            0.001 + (step % 7 - 3) / 1e5,
            drop + (step % 21 - 10) / 500,
            use + (step % 11 - 5) / 250,
            label,
        )
        for label, (drop, use) in classes.items()
        for step in range(300)
    ]
    return pd.DataFrame(rows, columns=[*HEADER.split(","), "Class"])


@pytest.fixture(scope="session")
def model(examples, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "obs.sentinel"
    sentinel.train(examples, learner="st", baseline=False).save(path)
    return path


@pytest.fixture
def analyzed(model, tmp_path):
    """The analysis of one file for each list of lines."""

    def analyze(*files, model=model, **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(files))]
        for path, rows in zip(paths, files, strict=True):
            path.write_text("\n".join(rows) + "\n")
        return sentinel.analyze(paths, model=model, **options)

    return analyze


@pytest.fixture
def statuses(analyzed):
    """For each node, the first letter of its status at the end of each period."""

    def spell(*files, **options):
        timeline = analyzed(*files, **options).timeline
        spelt = {}
        for node, changes in timeline.nodes.items():
            letters = ["-"] * len(timeline.periods)
            for change in changes:
                letters[change.index :] = change.status[0] * (len(letters) - change.index)
            spelt[node] = "".join(letters)
        return spelt

    return spell
