"""Captures and tables as one stream of rows with their labels."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sentinel.connections.rows import IDENTITY
from sentinel.core.accounting import remarks
from sentinel.core.errors import SentinelError
from sentinel.core.text import counted
from sentinel.detection.network import suppressed
from sentinel.engine.chain import Chain
from sentinel.engine.featurizing import Featurizing
from sentinel.engine.logs import wants_log_columns
from sentinel.features.tables import with_extracted
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.kernels import Array
from sentinel.model.starter import SEEDS
from sentinel.sources.logs.records import KEPT
from sentinel.sources.reading import read_traffic
from sentinel.sources.recognition import Recognised, recognise
from sentinel.tables import names
from sentinel.tables.labels import LabelsFile
from sentinel.tables.matching import Matcher
from sentinel.tables.options import TableOptions
from sentinel.tables.published import KDD_CLASS
from sentinel.tables.read import Piece, read_pieces
from sentinel.tables.values import as_label, value_key

log = logging.getLogger(__name__)
Input = Path | str | pd.DataFrame
Inputs = Input | Iterable[Input]
LABEL = names.LABELS[0]


@dataclass
class Portion:
    """A table, or a batch of connections."""

    rows: pd.DataFrame
    labels: Array
    """Text, or None where a row has no label."""
    lines: Array
    """The index of the line of the labels file that applies, or -1."""
    asked: Array
    """Whether that line names this row alone."""
    numbers: Array
    """The row's number in its table, from 1; 0 for a connection from a capture."""
    file: str
    label_column: str | None
    extractors: list[type[Extractor]]
    """Those whose features the rows have. None for a foreign table."""

    @property
    def connections(self) -> bool:
        return self._ours and "community_id" in self.rows

    @property
    def snapshots(self) -> bool:
        return self._ours and "event" in self.rows

    @property
    def _ours(self) -> bool:
        return any(kind.source == "connections" for kind in self.extractors)


class _Table(NamedTuple):
    path: Path
    frame: pd.DataFrame | None = None
    listed: bool = False
    """It was found in a folder."""


def parts(
    inputs: Inputs,
    host: Host,
    labels: Path | str | None,
    options: TableOptions,
    usual_column: str | None = None,
    features: Collection[str] = (),
) -> Iterator[Portion]:
    """The tables one by one, then the captures or logs as one stream. Suppressed traffic is left out.

    `usual_column` holds the labels of a table that has it, unless the options name another. A log is read
    as a table if a model's `features` are its own columns, or if the labels name rows.
    """
    answers = LabelsFile(labels) if labels else None
    by_row = bool(answers and any(line.row for line in answers.lines) and not options.source)
    given = [inputs] if isinstance(inputs, Path | str | pd.DataFrame) else list(inputs)
    tables, traffic = _sorted(given, host, options, by_row or wants_log_columns(host, options, features))
    matcher = Matcher(answers, [table.path for table in tables]) if answers else None
    labelled, columns, dropped = False, [], 0
    for part in _read(tables, traffic, host, matcher, options, usual_column):
        labelled, columns = labelled or bool(part.label_column), list(part.rows.columns)
        if part.connections:
            part.rows = _without_gaps(part.rows)
        if part.connections and host.settings.network.suppress:
            dropped += _drop_suppressed(part, host)
        yield part
    if options.label_column and not labelled:
        raise names.no_such_column(options.label_column, columns)
    if matcher:
        matcher.report_unused()
    if dropped:
        log.info("Left out %s that the network settings suppress.", counted(dropped, "row"))


def _without_gaps(rows: pd.DataFrame) -> pd.DataFrame:
    """What a log cannot show must tell nothing. As a gap, it would tell the user's rows from the seeds."""
    blank = [
        name for name in _seeded() if name in rows and rows[name].dtype.kind == "f" and rows[name].hasnans
    ]
    return rows.fillna(dict.fromkeys(blank, 0)) if blank else rows


@cache
def _seeded() -> list[str]:
    import pyarrow.parquet

    return list(pyarrow.parquet.read_schema(SEEDS).names)


def _sorted(
    inputs: list[Input], host: Host, options: TableOptions, as_tables: bool
) -> tuple[list[_Table], Recognised]:
    """The tables, and the captures and logs."""
    found = recognise(
        [Path(item) for item in inputs if not isinstance(item, pd.DataFrame)], host, options.source
    )
    if found.logs and as_tables:
        found = found.as_tables()
    frames = [(index, item) for index, item in enumerate(inputs, 1) if isinstance(item, pd.DataFrame)]
    tables = [_Table(path, listed=path in found.listed) for path in found.tables]
    return [*(_Table(Path(f"frame{index}"), frame) for index, frame in frames), *tables], found


def _read(
    tables: list[_Table],
    traffic: Recognised,
    host: Host,
    matcher: Matcher | None,
    options: TableOptions,
    usual_column: str | None,
) -> Iterator[Portion]:
    ours = [kind for kind in host.classes(Extractor).values() if kind.source == "connections"]
    for path, piece in _pieces(tables, options):
        rows = piece.rows
        wanted = options.label_column or (usual_column and names.find(rows.columns, usual_column))
        column = names.label_column(list(rows.columns), wanted)
        labels = _labels(rows[column]) if column else np.full(len(rows), None)
        rows, extractor = with_extracted(rows, host)
        rows, extractors = (rows, [extractor]) if extractor else _as_connections(rows, ours)
        lines, asked = _apply(matcher, rows, [path], piece, labels, options, column)
        yield Portion(
            rows, labels, lines, asked, np.arange(len(rows)) + piece.first, str(path), column, extractors
        )
    if traffic.captures or traffic.logs:
        yield from _traffic(traffic, host, matcher, options, options.label_column or usual_column or LABEL)


def _traffic(
    traffic: Recognised, host: Host, matcher: Matcher | None, options: TableOptions, wanted: str
) -> Iterator[Portion]:
    """`wanted` is the column of labels, which a log may have."""
    files = [file.path for file in traffic.logs.files] if traffic.logs else traffic.captures
    if matcher:
        matcher.refuse_split(files)
    stage, counts = Featurizing(host), Counter[str]()
    for batch in Chain(stage).run(read_traffic(traffic, host, counts, stage.kinds, keep=[wanted])):
        rows, column = batch.rows, wanted if KEPT + wanted in batch.rows else None
        labels = _labels(rows.pop(KEPT + wanted)) if column else np.full(len(rows), None)
        lines, asked = _apply(matcher, rows, files, None, labels, options)
        yield Portion(
            rows, labels, lines, asked, np.zeros(len(rows), int), str(files[0]), column, stage.kinds
        )
    for line in remarks(counts):
        log.warning("%s", line)


def _pieces(tables: list[_Table], options: TableOptions) -> Iterator[tuple[Path, Piece]]:
    for path, frame, listed in tables:
        if frame is None:
            pieces = read_pieces(path, options, IDENTITY)
        else:
            pieces = iter([Piece(frame.rename(columns=str).reset_index(drop=True), 1, len(frame))])
        try:
            for piece in pieces:
                if len(piece.rows):
                    yield path, piece
                elif not listed:
                    log.warning("%s has no data rows.", path)
        except SentinelError:
            if not listed or path.exists():  # or else `watch` has rotated it away meanwhile
                raise


def _as_connections(
    rows: pd.DataFrame, extractors: list[type[Extractor]]
) -> tuple[pd.DataFrame, list[type[Extractor]]]:
    """If these are rows that sentinel wrote: with its own spelling of their columns, and their extractors."""
    spelling = {names.key(column): column for column in rows}
    present = [k for k in extractors if any(names.key(c.name) in spelling for c in k.columns)]
    events = "event" in rows and rows["event"].isin(["start", "update", "end"]).all()
    if not present or not (events or all(names.key(name) in spelling for name in IDENTITY)):
        return rows, []
    own = [*IDENTITY, "event", *(column.name for kind in present for column in kind.columns)]
    return rows.rename(
        columns={spelling[k]: name for name in own if (k := names.key(name)) in spelling}
    ), present


def _labels(column: pd.Series) -> Array:
    try:
        codes, values = pd.factorize(column)
    except (TypeError, NotImplementedError) as error:
        raise SentinelError(f'The column "{column.name}" holds lists. Give each row one label.') from error
    return np.array([*map(as_label, values.tolist()), None], object)[codes]


def _apply(
    matcher: Matcher | None,
    rows: pd.DataFrame,
    files: list[Path],
    piece: Piece | None,
    labels: Array,
    options: TableOptions,
    label_column: str | None = None,
) -> tuple[Array, Array]:
    """Put the labels file's answers into `labels`, over a label column's. Returns `lines` and `asked`."""
    lines, asked = np.full(len(rows), -1), np.zeros(len(rows), bool)
    if matcher:
        lines = matcher.match(rows, files, piece, label_column)
        answers = matcher.labels[lines]
        np.copyto(labels, answers, where=pd.notna(answers))
        asked = matcher.single[lines]
    if options.kdd_classes:
        codes, values = pd.factorize(labels)
        families = [KDD_CLASS.get(value_key(name), name) for name in values]
        labels[:] = np.array([*families, None], object)[codes]
    return lines, asked


def _drop_suppressed(part: Portion, host: Host) -> int:
    keep = ~suppressed(part.rows, part.labels, host.settings.network)
    part.rows, part.labels, part.lines = part.rows[keep], part.labels[keep], part.lines[keep]
    part.asked, part.numbers = part.asked[keep], part.numbers[keep]
    return int((~keep).sum())
