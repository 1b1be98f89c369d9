"""The rows to learn from, their labels, and which columns are features."""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.core.text import counted
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.kernels import Array
from sentinel.tables.names import find, quoted, select
from sentinel.tables.options import DEFAULTS, TableOptions
from sentinel.tables.roles import why_not_a_feature
from sentinel.training.inputs import Inputs, Portion, parts
from sentinel.training.sampling import Sample

log = logging.getLogger(__name__)
LIMIT = 200_000
"""Distinct unlabelled connection rows that are kept. Labelled ones get half as many again."""
_NOTES = ["_label", "_file", "_number", "_asked", "_copies"]
"""Columns that travel with the rows while they are gathered."""


@dataclass
class Dataset:
    rows: pd.DataFrame
    features: list[str]
    categorical: list[str]
    """Features that the user declared to be categories."""
    labels: Array
    """Text, or None where a row has no label."""
    files: Array
    numbers: Array
    """The row's number in its table, from 1; 0 for a connection from a capture."""
    copies: Array
    """How many identical rows each stands for."""
    asked: Array
    """Whether the labels file has a line for this row alone, even a blank one."""
    connections: bool
    """These are sentinel's own rows, so `community_id` and `ts` name one."""
    snapshots: bool
    """They show connections at their start and while open, not only at their end."""
    extractors: list[type[Extractor]]
    label_column: str | None

    @cached_property
    def senders(self) -> Array:
        """For connections, a number for each sending address."""
        return pd.factorize(self.rows["sender_ip" if "sender_ip" in self.rows else "src_ip"])[0]


def gather(
    inputs: Inputs,
    *,
    host: Host,
    labels: Path | str | None = None,
    options: TableOptions = DEFAULTS,
    seed: int = 0,
    limit: int = LIMIT,
    progress: Callable[[str], None] | None = None,
) -> Dataset:
    """Read the inputs. Connections are sampled down to `limit`; other tables are kept whole."""
    sample, frames = Sample(limit, seed), []
    first: Portion | None = None
    features: list[str] = []
    label_column, snapshots = None, False
    for part in parts(inputs, host, labels, options):
        if first is None:
            first, features = part, _features(part, options)
        rows = _aligned(part, first, features)
        rows = rows.assign(_label=part.labels, _file=part.file, _number=part.numbers, _asked=part.asked)
        label_column, snapshots = label_column or part.label_column, snapshots or part.snapshots
        if part.connections:
            sample.add(rows, features, _groups(part))
        else:
            frames.append(rows.assign(_copies=1))
        if progress:
            progress(f"read {counted(sample.seen + sum(map(len, frames)), 'row')}")
    if first is None or not (frames or sample.seen):
        raise SentinelError("The input has no rows. Give a capture with IP traffic, or a table with data.")
    rows = pd.concat(frames, ignore_index=True) if frames else sample.rows()
    if rows["_copies"].sum() < sample.seen:
        log.info("Took a sample of %s from %s.", counted(len(rows), "distinct row"), f"{sample.seen:,}")
    table = rows.drop(columns=_NOTES)
    return Dataset(
        table,
        features,
        select(list(table.columns), options.categorical),
        np.where(rows["_label"].isna(), np.array(None), rows["_label"].to_numpy(object)),
        rows["_file"].to_numpy(),
        rows["_number"].to_numpy(),
        rows["_copies"].to_numpy(),
        rows["_asked"].to_numpy(),
        connections=first.connections,
        snapshots=snapshots,
        extractors=first.extractors,
        label_column=label_column,
    )


def _features(part: Portion, options: TableOptions) -> list[str]:
    """A glob chooses among the usual features; an exact name also brings back one that is left out."""
    columns = [column for column in part.rows.columns if column != part.label_column]
    ignored = select(list(part.rows.columns), options.ignore)
    forced = select(columns, [name for name in options.features if not set(name) & set("*?")])
    wanted = [
        c for c in (select(columns, options.features) if options.features else columns) if c not in ignored
    ]
    if part.extractors:
        declared = {c.name for kind in part.extractors for c in kind.columns if c.role == "feature"}
        if refused := [name for name in forced if name not in declared]:
            raise SentinelError(f"{quoted(refused)} cannot be learnt: no extractor declares it as a feature.")
        features = [column for column in wanted if column in declared]
    else:
        reasons, labels = defaultdict(list), pd.Series(part.labels)
        for column in wanted:
            reasons[None if column in forced else why_not_a_feature(part.rows[column], labels)].append(column)
        features = reasons.pop(None, [])
        if reasons:
            listed = "; ".join(f"{quoted(names, 20)} ({reason})" for reason, names in reasons.items())
            log.info("Not used as features: %s.", listed)
    if taken := [name for name in features if name in _NOTES]:
        raise SentinelError(f"sentinel reserves the name {quoted(taken)}. Rename or --ignore that column.")
    if not features:
        raise SentinelError(f"{part.file} has no column to learn from. Name some with --feature.")
    return features


def _aligned(part: Portion, first: Portion, features: list[str]) -> pd.DataFrame:
    """The part's rows, with its features spelt as the first part spells them."""
    if part.connections != first.connections:
        raise SentinelError(
            f"{first.file} and {part.file} are different kinds of data. Use one kind at a time."
        )
    spelling = {name: find(part.rows.columns, name) for name in features}
    if missing := [name for name, column in spelling.items() if column is None]:
        raise SentinelError(
            f"{part.file} lacks {quoted(missing)}, which {first.file} has. Leave it out with --ignore."
        )
    return part.rows.rename(columns={column: name for name, column in spelling.items()})


def _groups(part: Portion) -> Array:
    """A number for each source of labels: a line of the labels file, or a class of a label column."""
    groups = part.lines + 1
    from_column = pd.notna(part.labels) & (part.lines < 0)
    groups[from_column] = (pd.util.hash_array(part.labels[from_column]) >> 2 | 1 << 62).astype(np.int64)
    return groups
