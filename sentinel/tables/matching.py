"""Finds the line of a labels file that applies to each row."""

import logging
import socket
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pandas as pd

from sentinel.errors import SentinelError
from sentinel.tables.labels import LabelsFile
from sentinel.tables.names import find, quoted
from sentinel.tables.read import Piece
from sentinel.tables.selectors import Line, Network
from sentinel.tables.times import epoch_seconds

log = logging.getLogger(__name__)
Positions = npt.NDArray[np.intp]


class Matcher:
    """Applies one labels file to all of a command's inputs, a table or a batch of connections at a time."""

    def __init__(self, labels: LabelsFile, tables: Sequence[Path]) -> None:
        self.path = labels.path
        self.lines = sorted(labels.lines, key=lambda line: line.rank)
        self._tables = {path.resolve() for path in tables}
        self._used: set[int] = set()
        for line in self.lines:
            if line.row and not line.file and len(tables) > 1:
                raise self._error(line, 'names a row, but not of which table. Add a "file" column')

    def match(self, rows: pd.DataFrame, files: Sequence[Path], piece: Piece | None) -> Positions:
        """Each row's index in `lines`, or -1. `files` are captures, or the table of the `piece`."""
        winners = np.full(len(rows), -1, np.intp)
        view = _View(rows)
        by_file = {line.file: line for line in self.lines if line.file}
        elsewhere = {name for name, line in by_file.items() if not self._names(line, files)}
        for index, line in enumerate(self.lines):
            if line.file in elsewhere:
                continue
            try:
                chosen = self._numbered(line, line.row, files[0], piece) if line.row else view.select(line)
            except KeyError as error:
                raise self._error(line, f"selects by {error.args[0]}, which {files[0]} lacks") from error
            if len(chosen):
                winners[chosen] = index
                self._used.add(line.number)
        return winners

    def refuse_split(self, captures: Sequence[Path]) -> None:
        """Captures are read as one stream, so a line cannot label all that is in one of several."""
        for line in self.lines:
            if len(captures) > 1 and line.file and not line.single and self._names(line, captures):
                raise self._error(
                    line, "names one of several captures, which are one stream. Use start and end"
                )

    def report_unused(self) -> None:
        if unused := sorted(ln.number for ln in self.lines if ln.label and ln.number not in self._used):
            log.warning(
                "These lines of %s match nothing in the input: %s. Times with no zone are read as UTC.",
                self.path,
                quoted(unused).replace('"', ""),
            )

    def _numbered(self, line: Line, row: int, file: Path, piece: Piece | None) -> Positions:
        if piece and row > piece.total:
            raise self._error(line, f"names row {row}, but {file} has {piece.total} rows")
        return np.array(
            [row - piece.first] if piece and 0 <= row - piece.first < len(piece.rows) else [], int
        )

    def _names(self, line: Line, files: Sequence[Path]) -> bool:
        """A path as typed here or beside the labels file; failing that, the file's name alone."""
        written = Path(str(line.file).replace("\\", "/"))
        meant = {written.resolve(), (self.path.parent / written).resolve()}
        if (here := any(path.resolve() in meant for path in files)) or meant & self._tables:
            return here
        if sum(path.name == written.name for path in self._tables) > 1:
            raise self._error(line, f'names "{line.file}", which could be several inputs. Give its folder')
        moved = not any(path.exists() for path in meant)
        return moved and any(path.name == written.name for path in files)

    def _error(self, line: Line, cause: str) -> SentinelError:
        return SentinelError(f"Line {line.number} of {self.path} {cause}.")


class _View:
    """The columns that lines select by, each converted once and only if a line needs it."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._rows = rows
        self._addresses: dict[str, tuple[list[bytes], Positions]] = {}

    def select(self, line: Line) -> Positions:
        if line.community_id:
            chosen = self._connections.get(line.community_id, np.empty(0, np.intp))
        else:
            chosen = np.arange(len(self._rows))
        for name, network in ("src_ip", line.src_ip), ("dst_ip", line.dst_ip):
            if network:
                chosen = self._within(chosen, name, network)
        if line.dst_port is not None:
            chosen = chosen[self._ports[chosen] == line.dst_port]
        if line.timed:
            chosen = chosen[(self._times[chosen] >= line.start) & (self._times[chosen] <= line.end)]
        return chosen

    def _column(self, name: str) -> pd.Series:
        if (column := find(self._rows.columns, name)) is None:
            raise KeyError(name)
        return self._rows[column]

    @cached_property
    def _connections(self) -> dict[object, Positions]:
        column = self._column("community_id")
        return column.groupby(column).indices  # type: ignore[return-value]

    @cached_property
    def _ports(self) -> npt.NDArray[np.float64]:
        return pd.to_numeric(self._column("dst_port"), errors="coerce").to_numpy(float, na_value=np.nan)

    @cached_property
    def _times(self) -> npt.NDArray[np.float64]:
        column = self._column("ts")
        return epoch_seconds(column, f'the column "{column.name}"')

    def _within(self, chosen: Positions, name: str, network: Network) -> Positions:
        """In sorted order, the addresses of a range are neighbours."""
        if name not in self._addresses:
            codes, distinct = pd.factorize(self._column(name), use_na_sentinel=False)
            packed = [_sortable(str(address)) for address in distinct]
            order = sorted(range(len(packed)), key=packed.__getitem__)
            self._addresses[name] = [packed[index] for index in order], np.argsort(order)[codes]
        ordered, ranks = self._addresses[name]
        low = bisect_left(ordered, _sortable(str(network.network_address)))
        high = bisect_right(ordered, _sortable(str(network.broadcast_address)))
        return chosen[(ranks[chosen] >= low) & (ranks[chosen] < high)]


def _sortable(address: str) -> bytes:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        return bytes([family]) + socket.inet_pton(family, address)
    except (OSError, ValueError):
        return b""
