"""Holds incidents until their reasons are worked out, which is far cheaper for many at once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from sentinel.core.findings import Incident
from sentinel.detection.case import Case, Details
from sentinel.detection.grouping import Group
from sentinel.detection.network import direction
from sentinel.detection.schema import CONTEXT, FEATURE, carried
from sentinel.host.settings.analysis import NetworkSettings
from sentinel.kernels import Array

EXPLAINED_ROWS = 16
"""A verdict is explained from so many of the newest rows."""
THOROUGH = 4
"""After so many verdicts in one second, the rest are explained from their newest row alone."""

Explain = Callable[[pd.DataFrame, str, list[Array]], Sequence[Sequence[object]]]
"""What made the model give a class to each group of these rows: see `Model.explain_groups`."""
Stage = Literal["opened", "escalated", "ongoing", "ended"]


class Outbox:
    def __init__(self, explain: Explain, network: NetworkSettings) -> None:
        self._explain, self._network = explain, network
        self._told: list[tuple[dict[str, Any], Stage, str, Details]] = []
        self._asked: defaultdict[str, list[tuple[Details, Array, bool]]] = defaultdict(list)
        self._second = self._verdicts = 0

    def ask(self, case: Case, group: Group) -> None:
        """Have the case's new verdict explained from the group's rows, by the next `explain`."""
        self._verdicts = self._verdicts + 1 if group.second == self._second else 1
        self._second, case.details = group.second, Details()
        if self._network.home:
            case.details.context["direction"] = direction(case.sender, case.receiver, self._network)
        self._asked[case.label].append(
            (case.details, group.rows[-EXPLAINED_ROWS:], self._verdicts <= THOROUGH)
        )

    def tell(self, case: Case, stage: Stage) -> None:
        assert case.details
        self._told.append((case.state(), stage, case.summary(), case.details))

    def explain(self, evidence: pd.DataFrame) -> None:
        while self._asked:
            label, asked = self._asked.popitem()
            self._add_reasons(evidence, label, asked)
            context = carried(evidence, CONTEXT, np.array([rows[-1] for _, rows, _ in asked]))
            for name in reversed(context.columns):
                values = context[name].tolist()
                for index in np.flatnonzero(context[name].notna()).tolist():
                    if values[index] != "":
                        details = asked[index][0]
                        details.context = {name: values[index], **details.context}

    def incidents(self) -> Iterator[Incident]:
        """Empty the outbox, in order."""
        told, self._told = self._told, []
        for state, stage, summary, details in told:
            yield Incident(**state, stage=stage, reasons=(summary, *details.reasons), context=details.context)

    def _add_reasons(
        self, evidence: pd.DataFrame, label: str, asked: list[tuple[Details, Array, bool]]
    ) -> None:
        """A detector's own words, where there are any, and otherwise the model's features."""
        at = np.concatenate([rows for _, rows, _ in asked])
        stated, start = evidence["reason"].array.take(at).to_numpy().tolist(), 0
        unexplained, groups = [], []
        for details, rows, thorough in asked:
            stop = start + len(rows)
            details.reasons = tuple(filter(None, dict.fromkeys(stated[start:stop])))[:3]
            if not details.reasons:
                unexplained.append(details)
                groups.append(np.arange(start if thorough else stop - 1, stop))
            start = stop
        if groups:
            found = self._explain(carried(evidence, FEATURE, at), label, groups)
            for details, drivers in zip(unexplained, found, strict=False):  # a replaced model gives none
                details.reasons = tuple(map(str, drivers))
