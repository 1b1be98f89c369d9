"""The records in the lines of a Zeek file, kind by kind."""

from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from sentinel import Reading, SentinelError
from sentinel_logs import json_lines
from sentinel_logs.join import Records
from sentinel_logs.values import among, blanked, looked_up, typed, where
from sentinel_logs.zeek import delimited
from sentinel_logs.zeek.kinds import KINDS
from sentinel_logs.zeek.layout import PATH_KEYS, TELLTALES, Headers, Layout, kind_of

ALL_FIELDS = {name: kind for log in KINDS.values() for name, kind in log.fields.items()}
ROUTES: dict[str, list[json_lines.Route]] = {
    name: [(name,), (name.replace(".", "_"),), tuple(name.split("."))] if "." in name else [(name,)]
    for name in ALL_FIELDS
}
TYPES = {route: ALL_FIELDS[name].parsed_as for name, routes in ROUTES.items() for route in routes}
ROUTES["path"] = [(key,) for key in PATH_KEYS]
TYPES |= dict.fromkeys(ROUTES["path"], pa.string())
SIGNS = [sign for signs in TELLTALES.values() for sign in signs]


class Parser:
    """Reads one file's blocks, in order."""

    def __init__(self, file: Path, reading: Reading, unsigned_kind: str, strict: bool = True) -> None:
        """`unsigned_kind` is the kind of a JSON record that has nothing but a time and its ends.

        If `strict`, a field that the first JSON records lack is an error. Otherwise they are skipped.
        """
        self._file, self._reading, self._unsigned_kind = file, reading, unsigned_kind
        self._headers, self._in_json, self._checked = Headers(file), False, set(() if strict else KINDS)

    def records(self, blocks: Iterable[bytes]) -> Iterator[Records]:
        for block in blocks:
            for run in self._runs(block):
                layout = self._headers.layout
                for kind, table in self._json(run) if self._in_json else self._delimited(run, layout):
                    edited = self._file if layout and layout.edited and not self._in_json else None
                    table = typed(table, KINDS[kind].fields, self._reading.skipped, edited)
                    if len(table := KINDS[kind].records(table, self._reading.skipped)):
                        yield Records(kind, table)

    def _runs(self, block: bytes) -> Iterator[bytes]:
        """The stretches of records between headers. While one is out, `self` says how it is laid out."""
        start = 0
        marks: dict[bytes, int] = {}
        while start < len(block):
            end = block.index(b"\n", start) + 1
            if block.startswith(b"{", start):
                self._in_json = True
            elif self._headers.take(block[start:end]):
                self._in_json, start = False, end
                continue
            layout = self._headers.layout
            if self._in_json:
                signs = [b"\n#"]
            elif layout:
                signs = [b"\n#", b"\n{", *([b"orig_h", b'\n"#'] if layout.edited else [])]
            else:  # a title, or the end of a line whose start is lost
                start = end
                continue
            for sign in signs:
                if marks.get(sign, -1) < end - 1:
                    # The search for one byte is many times faster, and mostly finds nothing.
                    at = block.find(sign, end - 1) if block.find(sign[-1:], end) >= 0 else -1
                    marks[sign] = len(block) if at < 0 else at
            end = block.rfind(b"\n", 0, min(marks[sign] for sign in signs) + 1) + 1
            yield block[start:end]
            start = end

    def _delimited(self, run: bytes, layout: Layout | None) -> Iterator[Records]:
        if layout and (kind := KINDS.get(layout.kind)) and not run.isspace():
            self._check(layout.kind, [part for name in layout.names for part in name.split()])
            yield Records(layout.kind, delimited.parse(run, layout, kind.fields, self._reading, self._file))

    def _json(self, run: bytes) -> Iterator[Records]:
        types = dict(TYPES)
        if written := json_lines.written_as(run, "ts"):
            types["ts",] = written[1]
        routes, wanted = json_lines.with_kept(run, self._reading.keep, ROUTES, types)
        for table in json_lines.parse(run, routes, wanted, self._reading.skipped):
            if not len(table):
                continue
            if b'"-"' in run[: json_lines.SAMPLE_SIZE]:  # converted from tabs, with "unset" marks left in
                for index, column in enumerate(table.columns):
                    if pa.types.is_string(column.type):
                        table = table.set_column(index, table.field(index), blanked(column, *Layout.unset))
            table, kinds = json_lines.kept_as_text(table), self._kinds(table)
            for kind in pc.unique(kinds).to_pylist():
                if kind in KINDS:
                    part = where(table, among(kinds, kind))
                    if kind not in self._checked:  # JSON has no header, so its first records stand for one
                        self._check(kind, [name for name in ROUTES if part[name].null_count < len(part)])
                    yield Records(kind, part)

    def _kinds(self, table: pa.Table) -> pa.ChunkedArray:
        """Each record's kind: a stream of JSON may mix them."""
        bits = [
            pc.if_else(pc.is_valid(table[sign]), 1 << bit, 0)
            for bit, sign in enumerate(SIGNS)
            if table[sign].null_count < len(table)
        ]
        signs = reduce(pc.add, bits, pa.chunked_array([pa.repeat(0, len(table))]))
        keys = pc.binary_join_element_wise(signs.cast(pa.string()), table["path"].fill_null(""), " ")

        def kind(key: str) -> str:
            present, path = key.split(" ", 1)
            names = [sign for bit, sign in enumerate(SIGNS) if int(present) >> bit & 1]
            return kind_of(path or None, names, self._file) if path or names else self._unsigned_kind

        return looked_up(keys, kind, pa.string())

    def _check(self, kind: str, names: Collection[str]) -> None:
        self._checked.add(kind)
        if lacking := [f'"{name}"' for name in KINDS[kind].needed if name not in names]:
            raise SentinelError(
                f"{self._file} is a Zeek {kind.split()[0]} log without {', '.join(lacking)}. "
                f"Give the original log, or keep at least {', '.join(KINDS[kind].needed)}."
            )
