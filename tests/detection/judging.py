"""A model that flags what a test tells it to, and traffic and rows to judge with it."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sentinel import Detector, Host, Verdict
from sentinel.capture.sources import read_capture
from sentinel.detection.evidence import Examiner
from sentinel.detection.incidents import Incidents
from sentinel.engine.featurizing import featurize
from sentinel.engine.judging import Judge
from sentinel.testing import Capture
from tests.traffic import START, A, B, as_if_live, saved

CLIENT = "192.0.2.77"


class RuleModel:
    """Gives one class to the rows that a query picks, so that a test says exactly what is flagged."""

    snapshots, features, usual = ("start", "update", "end"), ("count",), {"count": 1}

    def __init__(self, label, query, verdict=Verdict.MALICIOUS, confidence=0.9, novel="ts < 0"):
        self.classes, self.verdicts = ("normal", label), {"normal": Verdict.TRUSTED, label: verdict}
        self._query, self._confidence, self._novel = query, confidence, novel

    def predict(self, rows):
        predicted = pd.Categorical.from_codes(np.array(rows.eval(self._query), int), self.classes)
        return pd.DataFrame(
            {"predicted": predicted, "confidence": self._confidence, "novel": rows.eval(self._novel)},
            rows.index,
        )

    def explain_groups(self, rows, label, groups):
        return [["because"]] * len(groups)


@dataclass
class Log:
    quiet: dict = field(default_factory=dict)
    incidents: list = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)

    def respond(self, incident):
        self.incidents.append(incident)

    def advance(self, now):
        pass

    def quiet_until(self, node):
        return self.quiet.get(node, 0)

    def at(self, *stages):
        return [incident for incident in self.incidents if incident.stage in stages]


def judged(capture, model, host=None, batch=None, **quiet):
    host, log, path = host or Host(), Log(**quiet), saved(capture)
    judge = Judge(host, model, log, log.counts)
    for rows in featurize(as_if_live(path, batch) if batch else read_capture(path), host, log.counts):
        judge.take(rows)
    judge.finish()
    return log


def scan(capture=None, source=A, target=B, ports=1000, at=0, gap=0.002):
    capture = Capture() if capture is None else capture
    for port in range(ports):
        capture.tcp(source, target, 1 + port, at=at + port * gap).refused()
    return capture


def flood(capture, sources, seconds=3):
    for i in range(1500):
        capture.tcp(sources[i % len(sources)], B, 80, at=i * seconds / 1500).syn()
    return capture


def visits(capture, count=20, gap=0.15):
    for i in range(count):
        capture.tcp(CLIENT, B, 80, at=0.2 + i * gap).handshake().send(50).reply(500).close()
    return capture


def log_rows(count, sender=A, receiver=B, gap=0.1, **columns):
    """What every log and table has: a row for each connection, and little else."""
    ts = START + np.arange(count) * gap
    rows = pd.DataFrame(
        {"ts": ts, "time": ts, "clock": (ts * 1e6).astype(int), "connection": np.arange(count)}
    )
    rows = rows.assign(event="end", slot=0, elapsed=0.0, reversed=False, verified=False, count=1)
    rows = rows.assign(sender_ip=sender, receiver_ip=receiver, **columns)
    return rows.assign(**{f"{end}_key": pd.factorize(rows[f"{end}_ip"])[0] for end in ("sender", "receiver")})


def judged_rows(rows, model, host=None, batch=None):
    host, log, batch = host or Host(), Log(), batch or len(rows)
    examiner = Examiner(host, log.counts, host.create_all(Detector))
    incidents = Incidents(host, log, log.counts, model.explain_groups)
    for start in range(0, len(rows), batch):
        part = examiner.score(rows[start : start + batch], model)
        incidents.add(examiner.evidence(part, model), part["clock"].iloc[-1])
    incidents.finish(rows["time"].iloc[-1])
    return log
