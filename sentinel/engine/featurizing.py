"""The stage that gives connections their features."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from sentinel.capture.frames import Frames
from sentinel.connections.rows import with_community_id
from sentinel.core.rows import PAYLOAD, Batch, State
from sentinel.engine.chain import Chain, Stage
from sentinel.features.extraction import Extraction, connection_extractors
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.kernels import SEED
from sentinel.sources.packets import read_packets


class Featurizing(Stage):
    """Runs extractors on connections from packets or logs.

    An extractor that fails is an error only if it gives an `essential` column; by default all do.
    `kinds` narrows the extractors, and `ids` adds Community IDs.
    """

    name = "features"

    def __init__(
        self,
        host: Host,
        kinds: list[type[Extractor]] | None = None,
        essential: Collection[str] | None = None,
        ids: bool = True,
    ) -> None:
        self.kinds = connection_extractors(host) if kinds is None else kinds
        self._extraction, self._ids = Extraction(host, self.kinds, essential), ids

    def take(self, batch: Batch) -> None:
        if batch.payload is not None:
            rows = self._extraction.rows(batch.rows, batch.payload)
            if PAYLOAD in batch.lacking:  # a log's start rows are only estimates, made for the extractors
                rows = rows.iloc[1::2].reset_index(drop=True).assign(slot=0)
            batch.rows = with_community_id(rows) if self._ids else rows

    def save(self) -> State:
        return self._extraction.save()

    def restore(self, state: State) -> None:
        self._extraction.restore(state)


def featurize(
    frames: Iterable[Frames],
    host: Host,
    counts: Counter[str],
    *,
    essential: Collection[str] | None = None,
    kinds: list[type[Extractor]] | None = None,
    ids: bool = True,
    tshark: bool = False,
    seed: int = SEED,
) -> Iterator[Batch]:
    """The chain as far as the features, on packets. `tshark` lets Wireshark read unknown frames."""
    stage = Featurizing(host, kinds, essential, ids)
    return Chain(stage).run(read_packets(frames, host, counts, stage.kinds, tshark, seed))
