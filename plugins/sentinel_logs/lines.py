"""A file as blocks of whole lines."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from sentinel import InputFile, SentinelError

BLOCK_SIZE = 8 << 20
LONGEST_LINE = 64 << 20
CUT_SHORT = "cut short or damaged"


def blocks(file: InputFile, skipped: Counter[str]) -> Iterator[bytes]:
    """Each block is UTF-8 and ends with a line end."""
    parts: list[bytes] = []
    size = 0
    try:
        for piece in _as_utf8(file.pieces(min(BLOCK_SIZE, 1 << 20)), file.head):
            size += len(piece)
            if size >= BLOCK_SIZE and (end := piece.rfind(b"\n") + 1 or piece.rfind(b"\r") + 1):
                yield tidy(b"".join([*parts, memoryview(piece)[:end]]))
                parts, piece, size = [], piece[end:], len(piece) - end
            elif size > LONGEST_LINE:
                raise SentinelError(
                    f"{file.path} has a line of over {LONGEST_LINE >> 20} MiB. Give the original log."
                )
            parts.append(piece)
        rest = b"".join(parts)
    except EOFError:
        skipped[CUT_SHORT] += 1
        rest = b"".join(parts)
        rest = rest[: rest.rfind(b"\n") + 1]
    if rest:
        yield tidy(rest if rest.endswith(b"\n") else rest + b"\n")


def head_lines(file: InputFile) -> list[bytes]:
    """The lines of the head that are not blank. The last may be cut."""
    text = tidy(b"".join(_as_utf8(iter([file.head]), file.head)))
    return [line for line in text.split(b"\n") if line.strip()]


def is_binary(file: InputFile) -> bool:
    """A capture or an archive may well have a log's lines in it."""
    start = b"".join(_as_utf8(iter([file.head[:512]]), file.head))
    return bool(re.search(rb"[\0-\x08]", start.strip(b"\0")[:128]))


def tidy(block: bytes) -> bytes:
    """Valid UTF-8 with plain line ends, and without the zeros that a crash or a truncation leaves."""
    if b"\0" in block:
        block = block.replace(b"\0", b"")
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not block.isascii():
        block = block.decode(errors="replace").replace("\ufeff", "").encode()
    return block


def json_object(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def refuse_json_document(file: InputFile, lines: list[bytes]) -> None:
    """Such a file cannot be streamed, and each of its lines would count as damaged."""
    start = lines[0].strip() if lines else b""
    if start == b"{" or start.startswith(b"["):
        query = "." if start == b"{" else ".[]"
        raise SentinelError(
            f"{file.path} does not have one JSON record a line. Convert it with `jq -c '{query}'`."
        )


def _as_utf8(pieces: Iterator[bytes], head: bytes) -> Iterator[bytes]:
    if not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return pieces
    decoder = codecs.getincrementaldecoder("utf-16")(errors="replace")
    return (decoder.decode(piece).encode() for piece in pieces)
