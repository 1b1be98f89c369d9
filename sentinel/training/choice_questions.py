"""Chosen rows as questions that a person can answer, and the answers as lines of a labels file."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sentinel.core.findings import Verdict
from sentinel.host.contracts import Learner
from sentinel.host.host import Host
from sentinel.kernels import Array
from sentinel.model.classes import class_key, encode, verdict_of
from sentinel.model.explanation import Driver
from sentinel.model.model import Model
from sentinel.model.preparation import Preparation
from sentinel.model.starter import MODEL
from sentinel.tables.content import content, fingerprints, shown, spelt
from sentinel.tables.names import find
from sentinel.tables.times import epoch_seconds
from sentinel.training import choice_pool
from sentinel.training.choice import Choice, Chooser, Why
from sentinel.training.dataset import Dataset
from sentinel.training.usual import typical

Row = dict[Any, Any]
_STANDING_OUT = 5
_FACTS = 6


@dataclass(frozen=True)
class Question:
    row: int
    """Its position in the pool."""
    selector: dict[str, object]
    """What names it in a labels file."""
    heading: str
    summary: str
    unusual: list[Driver]
    alike: int
    why: str
    guess: str | None

    def line(self, label: str | None) -> dict[str, object]:
        unusual = (f"{name} {shown(value)} (usually {shown(usual)})" for name, value, usual in self.unusual)
        return self.selector | {
            "label": label,
            "info_what": ", ".join(filter(None, [self.heading, self.summary])),
            "info_stands_out": ", ".join(unusual),
            "info_rows_like_it": self.alike,
            "info_why": self.why,
            "info_guess": self.guess,
        }


class Questions:
    """Asks about `data`, and learns from the answers. The alarms of `model` are asked about first."""

    def __init__(self, data: Dataset, learner: Learner, model: Model | None = None, seed: int = 0) -> None:
        self._data, self._model = data, model
        some = data.rows.iloc[:: len(data.rows) // choice_pool.UNLABELLED_ROWS + 1]
        self._preparation = Preparation.fit(some, data.features, "onehot", data.categorical)
        self._kept, copies = choice_pool.sample(data, self._preparation, seed)
        self._rows = data.rows.iloc[self._kept]
        self._units: Array = np.arange(len(self._kept))
        if data.connections:
            self._units = self._rows.groupby(["community_id", "ts"], dropna=False).ngroup().to_numpy()
        self._chooser = Chooser(self._preparation.transform(self._rows), copies, self._units, learner, seed)
        self._alarms = model and choice_pool.Alarms(model, self._rows, copies, data.connections)
        self._labels, self._asked = data.labels[self._kept], data.asked[self._kept]
        self.meanings = {column.name: column.meaning for kind in data.extractors for column in kind.columns}

    @property
    def classes(self) -> list[str]:
        return encode(self._labels)[0]

    def answer(self, question: Question, label: str | None) -> None:
        """None skips it: neither it nor rows much like it are asked again."""
        rows = self._units == self._units[question.row]
        self._labels[rows], self._asked[rows] = label, True

    def forget(self, question: Question) -> None:
        rows = self._units == self._units[question.row]
        kept = self._kept[rows]
        self._labels[rows], self._asked[rows] = self._data.labels[kept], self._data.asked[kept]

    def choose(self, count: int) -> list[Question]:
        classes, y = encode(self._labels)
        trusted = np.array([*(self._verdict(name) == Verdict.TRUSTED for name in classes), False])[y]
        alarms = self._alarms.open(self._asked | (y >= 0), trusted, self._units) if self._alarms else []
        choices = self._chooser.choose(y, self._asked, count, alarms)
        # Guided labels are the odd rows, so they would misstate what is usual.
        usual = (
            self._model.usual
            if self._model and self._model.features == self._data.features
            else typical(self._rows, self._preparation)
        )
        rows = [choice.row for choice in choices]
        return [
            self._question(choice, row, unusual, classes)
            for choice, (row, unusual) in zip(choices, self._with_unusual(rows, usual), strict=True)
        ]

    def _verdict(self, name: str) -> Verdict | None:
        known = {class_key(c): verdict for c, verdict in self._model.verdicts.items()} if self._model else {}
        return known.get(class_key(name)) or verdict_of(name)

    def _with_unusual(
        self, rows: list[int], usual: dict[str, float | str | None]
    ) -> Iterator[tuple[Row, list[Driver]]]:
        """Each row's values, and the features that lie furthest from their usual ones."""
        ordinary = self._chooser.scale(self._preparation.transform(pd.DataFrame([usual])))
        columns = np.abs(self._chooser.scaled[rows] - ordinary)
        features = np.maximum.reduceat(columns, self._preparation.layout["at"], axis=1)
        for row, gaps in zip(self._rows.iloc[rows].to_dict("records"), features, strict=True):
            names = [self._data.features[i] for i in np.argsort(-gaps)[:_STANDING_OUT] if gaps[i] > 0.5]
            yield row, [Driver(name, row[name], usual[name]) for name in names]

    def _question(self, choice: Choice, row: Row, unusual: list[Driver], classes: list[str]) -> Question:
        why, guess = str(choice.why), None if choice.guess is None else classes[choice.guess]
        if choice.why == Why.ALARM and self._model and self._alarms:
            said = self._alarms.predicted[choice.row]
            why = f"{why} as {said}"
            unusual = self._model.explain(self._rows.iloc[[choice.row]], said) or unusual
        data, place = self._data, self._kept[choice.row]
        if data.connections:
            ts = float(epoch_seconds(pd.Series([row["ts"]]), 'the column "ts"')[0])
            selector: dict[str, object] = {"community_id": row["community_id"], "ts": f"{ts:.6f}"}
            heading = f"{_ends(row)} at {datetime.fromtimestamp(ts, UTC):%Y-%m-%d %H:%M:%S} UTC"
            facts = [name for kind in data.extractors for name in kind.summary if name in row]
        else:
            file, number = data.files[place], int(data.numbers[place])
            # Without its file, the answer would pass to the same row of whichever table came next.
            held = fingerprints(content(self._rows.iloc[[choice.row]], data.label_column))
            selector = {"row": number, "file": file, "row_fingerprint": spelt(int(held[0]))}
            heading = ": ".join(filter(None, [f"{Path(file).name} row {number}", _ends(row)]))
            others = [name for name in row if name not in (*data.features, data.label_column)]
            facts = [name for name in (*others, *data.features) if shown(row[name]) != "blank"][:_FACTS]
        summary = ", ".join(f"{name} {shown(row[name])}" for name in facts)
        alike = self._chooser.alike(choice.row)
        return Question(choice.row, selector, heading, summary, unusual, alike, why, guess)


def model_in_use(path: Path | None, data: Dataset, host: Host) -> Model | None:
    """The model at `path`; or else the starter model, if it can judge these rows."""
    if path:
        model = Model.load(path, host)
        model.check(host)
        return model
    if data.connections and set((starter := Model.load(MODEL, host)).features) <= set(data.rows):
        return starter
    return None


def _ends(row: Row) -> str:
    """Who to whom, if the row tells."""
    # The port columns of ICMP hold its type and code.
    ends, has_ports = [], "icmp" not in map(str, row.values())
    for side in "src", "dst":
        address, port = (find(row, f"{side}_{part}") for part in ("ip", "port"))
        if address is None:
            return ""
        ends.append(shown(row[address]) + (f" port {shown(row[port])}" if port and has_ports else ""))
    return " to ".join(ends)
