"""Turns the model's scores and the detectors' findings into rows of evidence."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sentinel.core.findings import Evidence, Verdict
from sentinel.detection import doubts
from sentinel.detection.network import suppressed
from sentinel.features.extraction import SCORES, declared_columns
from sentinel.host.contracts import Detector
from sentinel.host.host import Host
from sentinel.kernels import Array, Table, acquire, find, grown, kernel, new_table, release
from sentinel.response.actions import Failures

if TYPE_CHECKING:
    from sentinel.model.model import Model

NOVEL = "unlike your traffic"
PACKETS_PER_CONNECTION = 500
"""A flood inside one flow weighs as much as a connection for each so many packets."""

# A share of ordinary rows is novel by design, so a sender must be novel persistently.
NOVELTY_NEEDED, NOVELTY_MOST, NOVELTY_FORGIVEN = 8.0, 16.0, 0.25
NOVEL_SENDERS = 1 << 18
"""The most senders with a novelty score. One more, and all start again."""


class Examiner:
    """Evidence is the flagged rows with these columns more, whose names start with an underscore:

    `_label`; `_weight`, in connections; `_first`, for a connection not counted before; `_doubt`, why it
    may neither make a verdict malicious nor block; `_verified`; and a detector's `_reason` and `_since`.
    """

    def __init__(self, host: Host, counts: Counter[str], detectors: list[Detector]) -> None:
        self._settings, self._counts = host.settings, counts
        self._forgeable = {column.name for column in declared_columns(host) if column.forgeable}
        self._inconclusive = {column.name for column in declared_columns(host) if column.inconclusive}
        self._detectors = [(item, Failures(f'The detector "{item.name}"')) for item in detectors]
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
        return [new for part in found if len(new := self._weigh(part))]

    def _from_model(self, rows: pd.DataFrame, model: Model) -> Iterator[pd.DataFrame]:
        predicted = rows["predicted"].cat
        for code in np.flatnonzero(np.bincount(predicted.codes + 1)[1:]).tolist():
            label = predicted.categories[code]
            if model.verdicts[label] is Verdict.TRUSTED:
                continue
            flagged = self._news(rows, predicted.codes.to_numpy() == code, label)
            verified, verdict = flagged["verified"].to_numpy(), model.verdicts[label]
            movable = self._rests_on(self._forgeable, flagged, verified, model)
            unclear = self._inconclusive.intersection(model.features, flagged)
            raised = flagged[list(unclear)].ne(pd.Series({name: model.usual[name] for name in unclear}))
            causes: dict[int, Any] = {
                doubts.NO_VERDICT: verdict is None,
                doubts.MILD: verdict is Verdict.SUSPICIOUS,
                doubts.MOVABLE: movable,
                doubts.INCONCLUSIVE: self._rests_on(unclear, flagged, raised.any(axis=1).to_numpy(), model),
                doubts.UNSURE: flagged["confidence"].to_numpy() < self._settings.incidents.confidence,
            }
            doubt = np.select(list(causes.values()), list(map(np.int8, causes)), doubts.NONE)
            yield flagged.assign(_doubt=doubt, _verified=verified & ~movable)

    def _rests_on(self, features: set[str], flagged: pd.DataFrame, among: Array, model: Model) -> Array:
        """The rows, `among` these, that lose their class or its confidence when the features are as usual."""
        rests = np.zeros(len(flagged), bool)
        if among.any() and (names := features.intersection(model.features)):
            calm = flagged[among].assign(**{name: model.usual[name] for name in names})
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
            chosen = np.zeros(len(rows), bool)
            chosen[ordinary] = novel
            yield self._news(rows, chosen, NOVEL).assign(_doubt=doubts.NOVELTY, _verified=False)

    def _from_detectors(self, rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
        for detector, failures in self._detectors if len(rows) else ():
            by_label: defaultdict[str, dict[int, Evidence]] = defaultdict(dict)
            with failures.caught():
                for item in detector.detect(rows.copy(deep=False)):
                    if not (isinstance(item, Evidence) and 0 <= item.row < len(rows)):
                        raise TypeError(f"it gave {item!r}, not Evidence on one of its rows")
                    if item.verdict is not Verdict.TRUSTED:
                        by_label[item.label][item.row] = item
            for label, items in by_label.items():
                flagged = self._news(rows, np.isin(np.arange(len(rows)), list(items)), label)
                yield _with_findings(flagged, [items[row] for row in flagged.index])

    def _news(self, rows: pd.DataFrame, chosen: Array, label: str) -> pd.DataFrame:
        """Of the chosen rows, those that bring a new connection or new packets."""
        # An ICMP error that answers a packet is its sender's duty, whatever the model makes of it.
        at = np.flatnonzero(chosen & (rows["solicited"].to_numpy() < np.maximum(rows["orig_packets"], 1)))
        slot, connection = rows["slot"].to_numpy()[at], rows["connection"].to_numpy()[at]
        counted = self._counted[label] = grown(self._counted[label], slot.max(initial=0) + 1)
        first = (counted[slot] != connection) & ~pd.Index(connection).duplicated()
        counted[slot] = connection
        new = first | (rows["new_packets"].to_numpy()[at] > 0)
        return rows.take(at[new]).assign(_label=label, _first=first[new], _reason="", _since=np.nan)

    def _weigh(self, evidence: pd.DataFrame) -> pd.DataFrame:
        if self._settings.network.suppress:
            covered = suppressed(evidence, evidence["_label"], self._settings.network)
            self._counts["suppressed connections"] += int(evidence["_first"][covered].sum())
            evidence = evidence[~covered]
        weight = evidence["_first"].to_numpy().astype(int)
        weight += (
            evidence["new_packets"].to_numpy() // PACKETS_PER_CONNECTION * ~evidence["verified"].to_numpy()
        )
        # A detector states a verdict, where a model only adds to one.
        rules = self._settings.incidents
        weight[(evidence["_reason"] != "").to_numpy()] = max(rules.suspicious_after, rules.malicious_after)
        return evidence.assign(_weight=weight)


def _with_findings(flagged: pd.DataFrame, items: list[Evidence]) -> pd.DataFrame:
    def each(values: Any) -> Array:
        return np.array(list(values), bool)

    turned = each(item.node == end for item, end in zip(items, flagged["receiver_ip"], strict=True))
    swapped = {
        f"{end}_{part}": flagged[f"{end}_{part}"].where(~turned, flagged[f"{other}_{part}"])
        for end, other in (("sender", "receiver"), ("receiver", "sender"))
        for part in ("ip", "key")
    }
    return flagged.assign(
        **swapped,
        confidence=1.0,
        _reason=[item.reason or item.label for item in items],
        _doubt=[doubts.NONE if item.verdict is Verdict.MALICIOUS else doubts.MILD for item in items],
        _since=np.array([item.failures_since for item in items], float),
        _verified=flagged["verified"] & ~each(item.forgeable for item in items),
    )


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
