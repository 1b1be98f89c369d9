"""The stage that counts the rows in each class."""

from collections import Counter

from sentinel.core.rows import CONNECTION, Batch
from sentinel.engine.chain import Stage


class Counting(Stage):
    """Of a connection's snapshots only the last counts."""

    name = "counts"

    def __init__(self) -> None:
        self.predicted: Counter[str] = Counter()
        self.novel = 0

    def take(self, batch: Batch) -> None:
        if "predicted" in batch.rows:
            scores = batch.rows[["predicted", "novel"]]
            if batch.kind is CONNECTION:
                scores = scores[~batch.rows["event"].isin(["start", "update"]).to_numpy()]
            self.predicted.update(
                {str(name): n for name, n in scores["predicted"].value_counts().items() if n}
            )
            self.novel += int(scores["novel"].sum())
