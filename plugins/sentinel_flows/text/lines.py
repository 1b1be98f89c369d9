"""Delimited lines to tables of text."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sentinel import InputFile, Reading, SentinelError
from sentinel_flows.streams import CHUNK_SIZE, CUT, Chunks
from sentinel_flows.text.header import Header, key
from sentinel_flows.text.rows import Rows

NO_RECORD = re.compile(
    r'[\s,;"\x1a]*($|#|Summary|No match|flows\W+bytes\W)'  # blank lines, comments and nfdump's footer
    r'|"?\d+("?[,;\t|] ?"?\d+){5}[\s,;"]*$'  # the footer's sums
)


def read_rows(file: InputFile, header: Header, reading: Reading) -> Iterator[Rows]:
    """Lines that do not fit the header are counted. If no line fits, that is an error."""
    names = [f"{name} {at}" if name in header.names[:at] else name for at, name in enumerate(header.names)]
    fitted, misfits, example = 0, 0, ""

    def misfit(row: csv.InvalidRow) -> str:
        nonlocal misfits, example
        if not NO_RECORD.match(row.text):
            reading.skipped["with the wrong number of fields" if whole else CUT] += 1
            misfits += whole
            example = example or row.text
        return "skip"

    for block in _blocks(file, header, reading):
        whole = block.endswith(b"\n")
        table = csv.read_csv(
            pa.BufferReader(_tidy(block, header.delimiter) + b"\n"),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) * 3 + 2),
            csv.ParseOptions(delimiter=header.delimiter, invalid_row_handler=misfit),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        if table := _records(table, file, header):
            yield Rows(table, file.path, reading, first=not fitted, may_be_cut=not whole)
            fitted += len(table)
    if misfits and not fitted:
        raise SentinelError(
            f"{file.path}: no line has the {len(names)} fields of its format, "
            f"such as {example[:120]!r}. Export it again."
        )


def _blocks(file: InputFile, header: Header, reading: Reading) -> Iterator[bytes]:
    """Whole lines after the header, then the last line if it has no line end."""
    chunks, rest, skip = Chunks(file), b"", header.lines
    for chunk in chunks:
        data = rest + chunk
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        data, skip = data.split(b"\n", skip)[-1] if data.count(b"\n") >= skip else b"", 0
        end = data.rfind(b"\n") + 1
        if end:
            yield data[:end]
        rest = data[end:]
        if len(rest) > CHUNK_SIZE:
            raise SentinelError(f"{file.path} has a line of over 4 MB, so it is damaged. Export it again.")
    if chunks.cut:
        reading.skipped[CUT] += 1
    elif rest:
        yield rest


def _tidy(block: bytes, delimiter: str) -> bytes:
    if not block.isascii():
        block = block.decode(errors="replace").replace("\ufeff", "").encode()
    if delimiter == " " and any(gap in block for gap in (b"  ", b" \n", b"\n ", b"\t")):
        block = re.sub(rb"(?m)^ | $", b"", re.sub(rb"[ \t]+", b" ", block))
    if b"avg_bps" in block:  # a spreadsheet pads nfdump's footer to the width of a record
        block = re.sub(rb"(?m)^.*avg_bps.*\n.*", b"", block)
    if b'"' in block:  # a quote that is left open would swallow the lines after it
        lines = block.split(b"\n")
        block = b"\n".join(line.replace(b'"', b"'") if line.count(b'"') % 2 else line for line in lines)
    return block


def _records(table: pa.Table, file: InputFile, header: Header) -> pa.Table:
    """Without empty rows, comments, and the further headers of files that were joined."""
    names = "|".join(re.escape(name).replace(r"\-", "[-_]") for name in header.names if name)
    pattern = rf"(?i)^\s*($|#|Summary|No match|({names})\s*$)"
    odd = pc.match_substring_regex(table.column(0), pattern)
    if not pc.any(odd).as_py():
        return table
    empty = repeated = odd
    for name, column in zip(header.names, table.columns, strict=True):
        text = pc.replace_substring(pc.ascii_lower(pc.ascii_trim_whitespace(column)), "_", "-")
        empty, repeated = pc.and_(empty, pc.equal(text, "")), pc.and_(repeated, pc.equal(text, name))
    others = table.column(0).filter(pc.and_not(odd, repeated)).unique().to_pylist()
    if any(key(first) and key(first) in header.names for first in others):
        raise SentinelError(f"{file.path} joins logs whose columns differ. Give them as separate files.")
    remark = pc.match_substring_regex(table.column(0), r"^\s*(#|Summary|No match)")
    return table.filter(pc.invert(pc.or_(pc.or_(empty, repeated), remark)))
