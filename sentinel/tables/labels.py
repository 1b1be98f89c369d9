"""The labels file: reading it, and adding lines without disturbing the user's."""

import csv
import difflib
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from sentinel.core.errors import SentinelError
from sentinel.core.files import atomic_output
from sentinel.core.text import printable
from sentinel.tables.delimited import SEPARATORS, Record, records
from sentinel.tables.names import find, key, quoted
from sentinel.tables.read import decode, read_bytes, reading
from sentinel.tables.selectors import ABOUT, SELECTORS, Line, parse_lines
from sentinel.tables.values import is_number

_COMMENT = re.compile(r"```|#(?!N/A$|[A-Z/0]+[!?]$)")
"""A spreadsheet's error, such as #REF!, is no comment."""
_SPELT_OUT = {"starttime": "start", "startdate": "start", "endtime": "end", "enddate": "end"}
_NO_SELECTOR = re.compile(
    r"(src|source|dst|dest|destination|from|to|until|begin|stop|host|date|proto|protocol|service|subnet|cidr)"
    r"|(src|source|dst|dest|destination|attacker|victim|target|host)?(ip|addr|address|port)s?|sport"
)
"""Names that are meant to narrow a line, as `key` spells them."""


class LabelsFile:
    """A CSV file with a `label` column and selector columns."""

    def __init__(self, path: Path | str, missing_ok: bool = False) -> None:
        self.path = Path(path)
        self._missing_ok = missing_ok
        self._added: list[str] = []
        self._load()

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(line.label for line in self.lines if line.label))

    def append(self, lines: Sequence[Mapping[str, object]]) -> None:
        """Save these lines after the others. Columns that the file lacks are added at the right."""
        self._load()  # the user may have edited the file meanwhile
        ending = "\r\n" if "\r\n" in self._text else "\n"
        header = self._header.cells if self._header else []
        wanted = dict.fromkeys([*(name for line in lines for name in line), "label"])
        new = [name for name in wanted if _place(header, name) is None]
        text = self._widened(new) if self._header else self._separator.join(new)
        header = [*header, *new]
        places = {name: _place(header, name) for name in wanted}
        stream = io.StringIO()
        writer = csv.writer(stream, delimiter=self._separator, lineterminator=ending)
        for line in lines:
            cells = {places[name]: _cell(value) for name, value in line.items()}
            writer.writerow([cells.get(place, "") for place in range(len(header))])
        self._save(text + ("" if text.endswith(("\n", "\r")) else ending) + stream.getvalue())
        self._added.append(stream.getvalue())

    def add_questions(self, lines: Sequence[Mapping[str, object]]) -> int:
        """Append those of these blank lines that another run has not added meanwhile. Returns how many."""
        self._load()
        texts = [{name: _cell(value) for name, value in line.items()} for line in lines]
        known = {line.subject for line in self.lines}
        parsed = parse_lines(dict(enumerate(texts)))
        if new := [line for line, one in zip(lines, parsed, strict=True) if one.subject not in known]:
            self.append(new)
        return len(new)

    def undo(self) -> None:
        """Take back the last `append`."""
        self._load()
        added = self._added.pop()
        if not self._text.endswith(added):
            raise SentinelError(f"{self.path} has changed since that answer. Correct the line in the file.")
        self._save(self._text.removesuffix(added))

    def _load(self) -> None:
        data = b"" if self._missing_ok and not self.path.exists() else read_bytes(self.path)
        self._mark = "\ufeff" if data.startswith(b"\xef\xbb\xbf") else ""
        self._separator = ","
        self._header: Record | None = None
        self._rows: list[Record] = []
        self.lines: list[Line] = []
        with reading(self.path):
            self._text = decode(data, "utf-8")
            if self._text.strip() or not self._missing_ok:
                self._parse()

    def _parse(self) -> None:
        found = [
            (sum(_place(row.cells, name) is not None for name in SELECTORS), separator, row)
            for separator in SEPARATORS
            for row in records(self._text[:20_000], separator)
            if "label" in map(key, row.cells)
        ]
        if not found:
            cause = 'it has no column "label"' if self._text.strip() else "it is empty"
            raise SentinelError(f'{cause}. A labels file is UTF-8 CSV with a header such as "src_ip,label".')
        selectors, self._separator, header = max(found, key=lambda item: item[0])
        if not selectors:
            raise SentinelError(
                f"none of its columns says what is labelled. Name one of {quoted(SELECTORS, 9)}."
            )
        self._header = header
        self._rows = [
            row
            for row in records(self._text, self._separator)
            if row.start > header.start and not _COMMENT.match(row.cells[0])
        ]
        places = {n: at for n in [*SELECTORS, "label"] if (at := _place(header.cells, n)) is not None}
        read = places | {n: at for n in ABOUT if (at := _place(header.cells, n)) is not None}
        cells = {}
        for row in self._rows:
            if any(row.cells[len(header.cells) :]):
                raise SentinelError(f"line {row.line} has more cells than the header. Quote a cell's commas.")
            padded = row.cells + [""] * len(header.cells)
            if any("\n" in padded[place] for place in places.values()) or self._unclosed(row):
                raise SentinelError(f"line {row.line} has a line break in a cell. Check its quotes.")
            if row.cells != header.cells:
                cells[row.line] = {name: padded[place] for name, place in read.items()}
        self.lines = parse_lines(cells)
        self._refuse_unread({at: name for at, name in enumerate(header.cells) if at not in places.values()})

    def _refuse_unread(self, columns: dict[int, str]) -> None:
        """Passing over a column that was meant to narrow a line would label too much."""
        broad = {line.number for line in self.lines if not line.single}
        for place, name in columns.items():
            misspelt = difflib.get_close_matches(name.lower(), SELECTORS, cutoff=0.87)
            if not (misspelt or _NO_SELECTOR.fullmatch(key(name))):
                continue
            for row in self._rows:
                if row.line in broad and any(row.cells[place : place + 1]):
                    raise SentinelError(
                        f'line {row.line} fills the column "{name}", which selects nothing. Rename it to one '
                        f'of {quoted(SELECTORS, 9)}, or to "note" if it is only a remark.'
                    )

    def _unclosed(self, row: Record) -> bool:
        return any("\n" in cell for cell in row.cells) and self._text.count('"', row.start, row.end) % 2 == 1

    def _widened(self, new: list[str]) -> str:
        """The text with more columns. Each line is kept as it is, and only grows at its end."""
        if not new or not self._header:
            return self._text
        parts, done = [], 0
        for row in self._header, *self._rows:
            end = row.start + len(self._text[row.start : row.end].rstrip("\r\n"))
            more = (
                new if row is self._header else [""] * (len(self._header.cells) + len(new) - len(row.cells))
            )
            parts += [self._text[done:end], *(self._separator + cell for cell in more)]
            done = end
        return "".join(parts) + self._text[done:]

    def _save(self, text: str) -> None:
        with atomic_output(self.path) as scratch:
            scratch.write_bytes((self._mark + text).encode())
        self._load()


def _place(header: list[str], name: str) -> int | None:
    """Here "start time" opens a span, although in a table of flows it is `ts`."""
    header = [_SPELT_OUT.get(key(cell), cell) for cell in header]
    return None if (found := find(header, name)) is None else header.index(found)


def _cell(value: object) -> str:
    """Text that a spreadsheet shows and never runs. Reading the file takes the apostrophe off again."""
    text = "" if value is None or value != value else printable(value)
    return f"'{text}" if re.match(r"\s*[=+\-@#]", text) and not is_number(text) else text
