"""The kinds of component that a plugin can bring.

A component that is a dataclass has settings: its fields are read from the section of
`sentinel.toml` that bears its name. Plugins are imported for every command, so import heavy
libraries inside the methods that use them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from sentinel.core.findings import Block, Decision, Evidence, Incident, Traits
from sentinel.core.nodes import ADDRESS

if TYPE_CHECKING:
    import pandas as pd

    from sentinel.connections.payload import Payload


class Component:
    name: ClassVar[str]
    """Unique among all components: it is also the name of the settings section."""


@dataclass(frozen=True)
class Column:
    """One column that an extractor adds."""

    name: str
    meaning: str
    unit: str = ""
    role: Literal["feature", "context"] = "feature"
    """Context is shown in alerts and never learnt."""
    forgeable: bool = False
    """Forged packets can change its value on a real client's row, so no block may rest on it."""
    inconclusive: bool = False
    """An honest client can raise it too, so a verdict that rests on it stops at suspicious."""
    absent: float | None = None
    """For a column that was added later: its value in the rows that the extractor wrote before."""


@dataclass(frozen=True)
class PayloadRequest:
    """The first `size` bytes each way of connections to `ports` (None: all), over TCP or UDP."""

    size: int
    ports: tuple[int, ...] | None = None
    protocols: tuple[Literal["tcp", "udp"], ...] = ("tcp", "udp")
    openings: tuple[bytes, ...] = ()
    """In place of ports: TCP connections whose first payload starts with one of these (1 to 4 bytes)."""


class Extractor(Component, ABC):
    """Adds columns to connection rows, or to the rows of a table such as telemetry.

    One instance sees one stream, in order. Its output must not depend on how the stream is cut
    into batches.
    """

    version: ClassVar[int] = 1
    """Raise it when a feature changes its meaning: models of another version are refused."""
    lookback: ClassVar[float] = 0.0
    """How many seconds of earlier traffic a row's values depend on."""
    source: ClassVar[Literal["connections", "table"]] = "connections"
    columns: ClassVar[Sequence[Column]]
    payload: ClassVar[Sequence[PayloadRequest]] = ()
    summary: ClassVar[Sequence[str]] = ()
    """The few columns that describe a connection to a person who is asked to label it."""
    node_kind: ClassVar[str] = ""
    """For telemetry, a table with the context columns `node` and `period`: its nodes are named KIND:NAME.
    Default: the kind of the first extractor that states one."""
    works_without_payload: ClassVar[bool] = False
    """Run it on logs too, although it asks for payload. Otherwise its columns are blank there."""
    layout: ClassVar[Mapping[str, str] | None] = None
    """Set if its columns are a published file format, to the types that differ there. They then come first,
    and `extract --format NAME` writes them alone."""

    def accepts(self, columns: Sequence[str]) -> bool:
        """Whether a table with these columns is this extractor's source."""
        return False

    @abstractmethod
    def extract(self, rows: pd.DataFrame, payload: Payload) -> pd.DataFrame:
        """Return the declared columns, with one row for each of `rows`."""

    def save(self) -> dict[str, Any]:
        """What to keep over a restart, once every connection has ended: JSON's types and NumPy arrays."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """Undo `save`, before the first rows. The state is of this `version`, and within `lookback`."""


@dataclass(frozen=True)
class Training:
    """What a learner is told before it is fitted."""

    seed: int = 0
    categorical: tuple[int, ...] = ()
    """The columns that hold category codes, for a learner whose `categories` is "codes"."""
    trusted: tuple[int, ...] = ()
    """The class numbers whose verdict is trusted."""
    progress: Callable[[str], None] | None = None


class Learner(Component, ABC):
    """Gives a scikit-learn classifier for which the label -1 means unlabelled.

    As in scikit-learn's own self-training, a fitted estimator may tell more: `transduction_`
    (each row's label), `labeled_iter_` (the round that gave it), `termination_condition_` (why
    it stopped) and `estimator_` (the classifier that predicts, which alone is then stored).
    """

    categories: ClassVar[Literal["onehot", "codes"]] = "onehot"
    is_default: ClassVar[bool] = False
    """The first learner that says so is used where the user names none."""
    stop_reasons: ClassVar[Mapping[str, str]] = {}
    """In words, each `termination_condition_` that scikit-learn's self-training does not have."""

    @abstractmethod
    def build(self, training: Training) -> Any:
        """Return an unfitted estimator that has `predict_proba`."""

    def dump(self, estimator: Any) -> bytes | None:
        """The fitted estimator in the learner's own format, or None to let sentinel store it."""
        return None

    def load(self, data: bytes) -> Any:
        """Undo `dump`: return something with `predict_proba`. The bytes are untrusted."""
        raise NotImplementedError


class Detector(Component, ABC):
    """Adds evidence beside the model's."""

    needs: ClassVar[Sequence[str] | None] = None
    """The extractors' columns that it reads, and `community_id` if it does. None asks for them all."""
    traits: ClassVar[Mapping[str, Traits]] = {}
    """The traits of the labels that it gives. A label that is left out gets the defaults."""

    @abstractmethod
    def detect(self, rows: pd.DataFrame) -> Iterable[Evidence]:
        """Judge connection rows, which have the columns that it `needs`."""


class Action(Component):
    @property
    def enabled(self) -> bool:
        """False while the action lacks a setting that it needs, such as where to write."""
        return True

    def open(self) -> None:
        """Acquire what the action needs. An error here stops the command before it starts work."""

    def close(self) -> None:
        """Called once, last."""


class Notifier(Action):
    """Is told of incidents and decisions, on a thread of its own. An exception is logged and counted."""

    writes_alerts: ClassVar[bool] = False
    """It writes EVE JSON to its setting `path`, which `--eve` sets."""

    def on_incident(self, incident: Incident) -> None:
        """Called when an incident opens, escalates and ends."""

    def on_decision(self, decision: Decision) -> None:
        """Called when a node's status changes."""


class Enforcer(Action, ABC):
    """Makes the world agree with the blocks in force. Only `watch --block` runs it."""

    nodes: ClassVar[tuple[str, ...]] = (ADDRESS,)
    """The kinds of node that it can block: "address", or an extractor's `node_kind`."""

    def use_store(self, path: Path, ever_barred: set[str]) -> None:
        """Called before `open`, with the run's node store and the nodes that it is known to have blocked."""

    @abstractmethod
    def reconcile(self, blocks: Sequence[Block]) -> None:
        """Called with the whole set at start, on change and on a timer: make repeats harmless."""
