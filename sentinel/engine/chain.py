"""Stages, and running batches through them."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from sentinel.core.rows import Batch, State


class Stage:
    """One step of the chain. It sees one stream in order, and ignores kinds of row that are not its own."""

    name: ClassVar[str]

    def take(self, batch: Batch) -> None:
        """Add to the batch, or act on it."""

    def finish(self) -> Batch | None:
        """Called when the stream ends. What the stage still held goes through the stages after it."""
        return None

    def save(self) -> State:
        """What it would need to go on after a restart."""
        return {}

    def restore(self, state: State) -> None:
        """Undo `save`, before the first batch."""


class Chain:
    def __init__(self, *stages: Stage) -> None:
        self.stages = stages

    def take(self, batch: Batch) -> Batch:
        for stage in self.stages:
            stage.take(batch)
        return batch

    def finish(self) -> None:
        for place, stage in enumerate(self.stages):
            if rest := stage.finish():
                Chain(*self.stages[place + 1 :]).take(rest)

    def run(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Each batch once it has been through every stage. After the last, the stages are finished."""
        yield from map(self.take, batches)
        self.finish()

    def save(self) -> State:
        return {stage.name: state for stage in self.stages if (state := stage.save())}

    def restore(self, state: State) -> None:
        for stage in self.stages:
            if stage.name in state:
                stage.restore(state[stage.name])
