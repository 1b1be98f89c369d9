"""Finds the line of a labels file that applies to each row."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pandas as pd

from sentinel.core.errors import SentinelError
from sentinel.core.files import real
from sentinel.tables.content import content
from sentinel.tables.labels import LabelsFile
from sentinel.tables.lookup import Shape, View, keys_of
from sentinel.tables.names import quoted
from sentinel.tables.numbered import locate
from sentinel.tables.read import Piece
from sentinel.tables.selectors import Line

log = logging.getLogger(__name__)
Positions = npt.NDArray[np.intp]


class Matcher:
    """Applies one labels file to all of a command's inputs, a table or a batch of connections at a time."""

    def __init__(self, labels: LabelsFile, tables: Sequence[Path]) -> None:
        self.path = labels.path
        self.lines = sorted(labels.lines, key=lambda line: line.rank)
        self._tables = set(map(real, tables))
        self._table_names = Counter(path.name for path in self._tables)
        self._used = np.zeros(len(self.lines), bool)
        # Each has one more entry, at -1, for the rows that no line selects.
        self.labels = np.array([*(line.label for line in self.lines), None], object)
        self.single = np.array([*(line.single for line in self.lines), False])
        self._labelled = pd.notna(self.labels)
        self._numbered: dict[str | None, dict[int, Line]] = defaultdict(dict)
        shapes = defaultdict(list)
        for index, line in enumerate(self.lines):
            if line.row and not line.file and len(tables) > 1:
                raise self._error(line, 'names a row, but not of which table. Add a "file" column')
            if line.row:
                self._numbered[line.file][index] = line
            else:
                shapes[line.file, line.skipped, line.timed, *keys_of(line)].append(index)
        self._shapes = [Shape(self.lines, indices) for indices in shapes.values()]
        self._by_file = {line.file: line for line in self.lines if line.file}
        self._meant = {name: self._paths(name) for name in self._by_file}
        self._named: dict[tuple[Path, ...], set[str | None]] = {}

    def match(
        self, rows: pd.DataFrame, files: Sequence[Path], piece: Piece | None, label_column: str | None = None
    ) -> Positions:
        """Each row's index in `lines`, or -1. `files` are captures, or the table of the `piece`."""
        answers, skips = np.full((2, len(rows)), -1, np.intp)
        named, view = self._names_for(files), View(rows)
        for shape in (shape for shape in self._shapes if shape.first.file in named):
            try:
                shape.apply(view, skips if shape.first.skipped else answers, self._used)
            except KeyError as error:
                cause = f"selects by {error.args[0]}, which {files[0]} lacks"
                raise self._error(shape.first, cause) from error
        numbered = {index: line for name in named for index, line in self._numbered[name].items()}
        if piece and numbered:
            for index, place in self._places(numbered, content(rows, label_column), files[0], piece).items():
                winners = skips if self.lines[index].skipped else answers
                winners[place], self._used[index] = max(winners[place], index), True
        # A question that was left open only says that its row has been asked about.
        return np.where((skips >= 0) & ~self._labelled[answers], skips, answers)

    def refuse_split(self, captures: Sequence[Path]) -> None:
        """Captures are read as one stream, so a line cannot label all that is in one of several."""
        named = self._names_for(captures)
        for line in self.lines:
            if len(captures) > 1 and line.file and not line.single and line.file in named:
                raise self._error(
                    line, "names one of several captures, which are one stream. Use start and end"
                )

    def report_unused(self) -> None:
        if unused := self._numbers(np.flatnonzero(~self._used).tolist()):
            log.warning(
                "These lines of %s match nothing in the input: %s. Times are read on a 24-hour clock, "
                "and as UTC if they have no zone.",
                self.path,
                unused,
            )

    def _places(self, lines: dict[int, Line], rows: pd.DataFrame, file: Path, piece: Piece) -> dict[int, int]:
        """The position of each `row` line's row, if it is in this piece."""
        bare, tied = {}, {}
        for index, line in lines.items():
            assert line.row
            here = 0 <= line.row - piece.first < len(rows)
            if line.tied and (here or len(rows) == piece.total):
                tied[index] = line
            elif here:
                bare[index] = line.row - piece.first
            elif line.row > piece.total and not line.tied:
                raise self._error(line, f"names row {line.row}, but {file} has {piece.total} rows")
        found = locate(tied, rows, piece.first)
        if unclear := self._numbers(found.unclear):
            raise SentinelError(
                f"The rows of {file} have moved since they were labelled, and these lines of {self.path} "
                f"each fit several: {unclear}. Put the table back in its old order, or remove the lines."
            )
        if gone := self._numbers(found.gone):
            self._used[found.gone] = True  # named here, and not again
            log.warning(
                "These lines of %s are left out, as %s has no row like the one that was labelled: %s. To go "
                'by the number alone, empty their "info_what" and "row_fingerprint".',
                *(self.path, file, gone),
            )
        if found.moved:
            log.info("The rows of %s have moved since they were labelled. Their labels followed them.", file)
            if doubtful := self._numbers(bare):
                raise SentinelError(
                    f"The rows of {file} have moved, and these lines of {self.path} have only a number to go "
                    f"by: {doubtful}. Put the table back in its old order, or remove the lines."
                )
        return found.places | bare

    def _numbers(self, indices: Iterable[int]) -> str:
        """The numbers of those lines that have a label, for a message."""
        return quoted(sorted(self.lines[i].number for i in indices if self._labelled[i])).replace('"', "")

    def _paths(self, name: str) -> tuple[str, set[Path]]:
        """A `file` cell's last part, and the paths that it may mean: as typed here, or beside the labels."""
        written = Path(name.replace("\\", "/"))
        return written.name, {real(written), real(self.path.parent / written)}

    def _names_for(self, files: Sequence[Path]) -> set[str | None]:
        """The `file` cells that apply to these files: by path, or failing that by the file's name alone."""
        if tuple(files) not in self._named:
            here, named = set(map(real, files)), set[str | None]([None])
            for cell, (name, meant) in self._meant.items():
                if meant & here:
                    named.add(cell)
                elif not meant & self._tables:
                    if self._table_names[name] > 1:
                        cause = f'names "{cell}", which could be several inputs. Give its folder'
                        raise self._error(self._by_file[cell], cause)
                    if any(path.name == name for path in files) and not any(map(Path.exists, meant)):
                        named.add(cell)
            self._named[tuple(files)] = named
        return self._named[tuple(files)]

    def _error(self, line: Line, cause: str) -> SentinelError:
        return SentinelError(f"Line {line.number} of {self.path} {cause}.")
