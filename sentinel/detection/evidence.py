"""Turns the model's scores and the detectors' findings into rows of evidence."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sentinel.core.failures import Failures
from sentinel.core.findings import Evidence, Verdict
from sentinel.detection import doubts
from sentinel.detection.network import suppressed
from sentinel.detection.schema import Flagged, make_evidence
from sentinel.detection.traits import NOVEL, declared_traits
from sentinel.features.extraction import SCORES, declared_columns
from sentinel.host.contracts import Detector
from sentinel.host.host import Host
from sentinel.kernels import Array, Table, acquire, find, grown, kernel, new_table, release
from sentinel.tables import names

if TYPE_CHECKING:
    from sentinel.model.model import Model


log = logging.getLogger(__name__)

# A share of ordinary rows is novel by design, so a sender must be novel persistently.
NOVELTY_NEEDED, NOVELTY_MOST, NOVELTY_FORGIVEN = 8.0, 16.0, 0.25
NOVEL_SENDERS = 1 << 18
"""The most senders with a novelty score. One more, and all start again."""


class Examiner:
    """Scores one stream's connection rows, and gives evidence with the columns of `schema.COLUMNS`."""

    def __init__(self, host: Host, counts: Counter[str], detectors: list[Detector]) -> None:
        self._settings, self._counts, self._traits = host.settings, counts, declared_traits(host)
        columns = declared_columns(host)
        self._forgeable = {names.key(column.name) for column in columns if column.forgeable}
        self._inconclusive = {names.key(column.name) for column in columns if column.inconclusive}
        self._context = [column.name for column in columns if column.role == "context"]
        self._detectors = [(item, Failures(f'The detector "{item.name}"')) for item in detectors]
        self._warned: set[str] = set()
        # For each class and slot, one more than the number of the connection that was counted last
        self._counted: defaultdict[str, Array] = defaultdict(lambda: np.zeros(0, np.int64))
        self._strangers: Table | None = None

    def score(self, rows: pd.DataFrame, model: Model) -> pd.DataFrame:
        learnt = rows["event"].isin(model.snapshots)
        scores = model.predict(rows if learnt.all() else rows[learnt])
        if not learnt.all():
            scores = scores.set_axis(rows.index[learnt]).reindex(rows.index)
            scores["novel"] = scores["novel"].eq(True)
        return rows.assign(**{name: scores[name].array for name in SCORES})

    def evidence(self, rows: pd.DataFrame, model: Model) -> list[pd.DataFrame]:
        found = [
            *self._from_model(rows, model),
            *self._from_novelty(rows, model),
            *self._from_detectors(rows),
        ]
        return [kept for part in found if len(kept := self._unsuppressed(part))]

    def _from_model(self, rows: pd.DataFrame, model: Model) -> Iterator[pd.DataFrame]:
        predicted = rows["predicted"].cat
        for code in np.flatnonzero(np.bincount(predicted.codes + 1)[1:]).tolist():
            label = predicted.categories[code]
            if (verdict := model.verdicts[label]) is Verdict.TRUSTED:
                continue
            flagged, first = self._news(rows, np.flatnonzero(predicted.codes.to_numpy() == code), label)
            if not len(first):
                continue
            features, verified, confidence = (
                _features(rows, model),
                flagged["verified"],
                flagged["confidence"],
            )
            forgeable, unclear = (
                {column: model.usual[name] for name, column in features.items() if names.key(name) in kind}
                for kind in (self._forgeable, self._inconclusive)
            )
            movable = self._rests_on(forgeable, flagged, verified, model)
            raised = np.zeros(len(first), bool)
            for column, usual in unclear.items():
                raised |= (pd.Series(flagged.column(column)) != usual).to_numpy(bool, na_value=True)
            causes: dict[int, Any] = {
                doubts.NO_VERDICT: verdict is None,
                doubts.MILD: verdict is Verdict.SUSPICIOUS,
                doubts.MOVABLE: movable,
                doubts.INCONCLUSIVE: self._rests_on(unclear, flagged, raised, model),
                doubts.UNSURE: confidence < self._settings.incidents.confidence,
            }
            doubt = np.select(list(causes.values()), list(map(np.int8, causes)), doubts.NONE)
            judged = {"confidence": confidence, "doubt": doubt, "verified": verified & ~movable}
            yield make_evidence(flagged, label, first, judged, features, self._context)

    def _rests_on(self, usual: dict[str, Any], flagged: Flagged, among: Array, model: Model) -> Array:
        """The rows, `among` these, that lose their class or its confidence when some columns are `usual`."""
        rests = np.zeros(len(among), bool)
        if usual and among.any():
            calm = flagged.rows.take(flagged.at[among]).assign(**usual)
            again, enough = model.predict(calm), self._settings.incidents.confidence
            shaken = (again["confidence"] < enough) & (calm["confidence"] >= enough)
            rests[among] = (again["predicted"].array != calm["predicted"].array) | shaken
        return rests

    def _from_novelty(self, rows: pd.DataFrame, model: Model) -> Iterator[pd.DataFrame]:
        trusted = [label for label, verdict in model.verdicts.items() if verdict is Verdict.TRUSTED]
        if rows["novel"].any() or self._strangers:
            ordinary = rows["predicted"].isin(trusted).to_numpy()
            novel = np.array(rows["novel"].to_numpy()[ordinary])
            senders, at = rows["sender_key"].to_numpy()[ordinary], 0
            while not self._strangers or (at := _keep_persistent(senders, novel, at, self._strangers)) >= 0:
                self._strangers = new_table(NOVEL_SENDERS, [("score", "f4")])
            flagged, first = self._news(rows, np.flatnonzero(ordinary)[novel], NOVEL)
            if len(first):
                doubt = np.int8(doubts.NOVELTY)
                judged = {"confidence": flagged["confidence"], "doubt": doubt, "verified": False}
                yield make_evidence(flagged, NOVEL, first, judged, _features(rows, model), self._context)

    def _from_detectors(self, rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
        for detector, failures in self._detectors if len(rows) else ():
            if not self._can_run(detector, rows):
                continue
            by_label: defaultdict[str, dict[int, Evidence]] = defaultdict(dict)
            with failures.caught():
                for item in detector.detect(rows.copy(deep=False)):
                    if not (isinstance(item, Evidence) and 0 <= item.row < len(rows)):
                        raise TypeError(f"it gave {item!r}, not Evidence on one of its rows")
                    if Verdict.TRUSTED not in (item.verdict, self._traits(item.label).verdict):
                        by_label[item.label][item.row] = item
            for label, items in by_label.items():
                flagged, first = self._news(rows, np.array(sorted(items)), label)
                if len(first):
                    yield self._findings(flagged, first, [items[row] for row in flagged.at.tolist()])

    def _can_run(self, detector: Detector, rows: pd.DataFrame) -> bool:
        lacking = [name for name in detector.needs or () if name not in rows]
        if lacking and detector.name not in self._warned:
            self._warned.add(detector.name)
            log.warning('The detector "%s" skips input that lacks %s.', detector.name, names.quoted(lacking))
        return not lacking

    def _findings(self, flagged: Flagged, first: Array, items: list[Evidence]) -> pd.DataFrame:
        label, rules = items[0].label, self._settings.incidents
        mild = self._traits(label).verdict is Verdict.SUSPICIOUS
        grave = np.array([item.verdict is Verdict.MALICIOUS and not mild for item in items])
        judged = {
            "confidence": 1.0,
            "doubt": np.where(grave, doubts.NONE, doubts.MILD).astype(np.int8),
            "verified": flagged["verified"] & ~np.array([item.forgeable for item in items], bool),
            # A detector states a verdict, where a model only adds to one.
            "weight": max(rules.suspicious_after, rules.malicious_after),
            "reason": pd.Categorical([item.reason or label for item in items]),
            "failures_since": np.array([item.failures_since for item in items], float),
        }
        receivers = flagged.column("receiver_ip")
        turned = np.array([item.node == end for item, end in zip(items, receivers, strict=True)])
        return make_evidence(flagged, label, first, judged, {}, self._context, turned)

    def _news(self, rows: pd.DataFrame, at: Array, label: str) -> tuple[Flagged, Array]:
        """Of the rows `at`, those that bring a new connection or new packets, and which are the former."""
        chosen = Flagged(rows, at)
        # An ICMP error that answers a packet is its sender's duty, whatever the model makes of it.
        chosen = Flagged(rows, at[~(chosen.number("solicited") >= np.fmax(chosen.number("orig_packets"), 1))])
        slot, connection = chosen["slot"], chosen["connection"] + 1
        counted = self._counted[label] = grown(self._counted[label], slot.max(initial=0) + 1)
        first = (counted[slot] != connection) & ~pd.Index(connection).duplicated()
        counted[slot] = connection
        new = first | (chosen.number("new_packets") > 0)
        return Flagged(rows, chosen.at[new]), first[new]

    def _unsuppressed(self, evidence: pd.DataFrame) -> pd.DataFrame:
        if not self._settings.network.suppress:
            return evidence
        covered = suppressed(evidence, evidence["label"], self._settings.network)
        self._counts["suppressed connections"] += int(evidence["first"][covered].sum())
        return evidence[~covered]


def _features(rows: pd.DataFrame, model: Model) -> dict[str, str]:
    """The column that holds each of the model's features."""
    found = {name: name if name in rows else names.find(rows.columns, name) for name in model.features}
    return {name: column for name, column in found.items() if column}


@kernel
def _keep_persistent(senders: Array, novel: Array, at: int, strangers: Table) -> int:
    """Clear `novel` where the sender is not novel time and again. Returns a row with no room, or -1."""
    spare = strangers.entries[0]
    for i in range(at, len(senders)):
        number = find(strangers, senders[i])
        if not number and novel[i]:
            if not spare.next and spare.key + 1 == len(strangers.entries):
                return i
            number = acquire(strangers, senders[i])
        if number:
            entry = strangers.entries[number]
            entry.score = min(max(entry.score + (1 if novel[i] else -NOVELTY_FORGIVEN), 0), NOVELTY_MOST)
            novel[i] &= entry.score >= NOVELTY_NEEDED
            if not entry.score:
                release(strangers, number)
    return -1
