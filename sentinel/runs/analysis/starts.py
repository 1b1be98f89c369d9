"""How an analysis's chain begins, for each kind of input."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sentinel.core.errors import SentinelError
from sentinel.core.rows import Batch
from sentinel.engine.chain import Stage
from sentinel.engine.featurizing import Featurizing
from sentinel.engine.logs import tell_of_unseen
from sentinel.engine.tables import Identifying, TableFeaturizing, TableScoring
from sentinel.features.extraction import detectors_need, needed_extractors
from sentinel.host.host import Host
from sentinel.model.model import Model
from sentinel.sources.reading import read_traffic
from sentinel.sources.recognition import Recognised
from sentinel.sources.tables import read_tables
from sentinel.tables.names import find
from sentinel.tables.options import TableOptions


class Start(NamedTuple):
    batches: Iterator[Batch]
    stages: Sequence[Stage]
    """Those that come before the evidence."""
    model: Model
    """As it must read the rows after those stages."""


def from_traffic(
    found: Recognised, host: Host, model: Model, counts: Counter[str], every_column: bool
) -> Start:
    kinds = None if every_column else needed_extractors(host, model.features)
    stage = Featurizing(host, kinds, model.features, ids=detectors_need(host, "community_id"))
    if found.logs:
        tell_of_unseen(host, model, found.logs.source.name)
    return Start(read_traffic(found, host, counts, stage.kinds), [stage], model)


def from_tables(
    paths: list[Path], host: Host, model: Model, options: TableOptions, by_default: bool
) -> Start:
    """`by_default` says that the model is the starter, which the user did not choose."""
    identifying, check = Identifying(model), [_StarterCheck(model)] if by_default else []
    stages = TableFeaturizing(host), *check, TableScoring(model), identifying
    return Start(read_tables(paths, options), stages, identifying.model)


class _StarterCheck(Stage):
    name = "starter"

    def __init__(self, model: Model) -> None:
        self._features = model.features

    def take(self, batch: Batch) -> None:
        if not all(find(batch.rows.columns, name) for name in self._features):
            raise SentinelError(
                f"The starter model judges captures, logs and sentinel's own rows, and {batch.origin} is "
                "none of these. Make a model with `sentinel train`, and give it with --model."
            )
