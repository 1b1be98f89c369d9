"""The text formats that declare their own columns: ARFF, Zeek logs and JSON lines."""

import io
import json
import re
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sentinel.core.errors import SentinelError
from sentinel.tables.delimited import split

ARFF = re.compile(r"(\s*%[^\n]*\n)*\s*@relation", re.IGNORECASE)
ZEEK = re.compile(r"(#[^\n]*\n)*#(separator |fields\t)")
JSON = re.compile(r"((```|#|//)[^\n]*\n)*\s*(\[\s*)?\{")
"""With a comment above it, JSON is refused as such, and not mistaken for CSV."""
_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))""", re.IGNORECASE | re.MULTILINE)


def read_arff(text: str) -> tuple[list[str], list[Any]]:
    data = re.search(r"^\s*@data\s*$", text, re.IGNORECASE | re.MULTILINE)
    names = ["".join(spellings) for spellings in _ATTRIBUTE.findall(text[: data.start()])] if data else []
    if not data or not names:
        raise SentinelError("an ARFF file needs @attribute lines and then a @data line.")
    body = re.sub(r"^[ \t]*%.*", "", text[data.end() :], flags=re.MULTILINE)
    if body.lstrip().startswith("{"):
        raise SentinelError("it is a sparse ARFF file. Save it with Weka's SparseToNonSparse filter.")
    quote = '"' if re.search(r'(^|,)\s*"', body, re.MULTILINE) else "'"
    columns = split(body, ",", len(names), text.count("\n", 0, data.end()) + 1, quote)
    return names, [_blank(pc.utf8_trim(column, " \t'"), "?") for column in columns]


def read_zeek(text: str) -> tuple[list[str], list[Any]]:
    headers = {line.rstrip("\r") for line in re.findall(r"^#fields\t(.*)", text, re.MULTILINE)}
    if len(headers) != 1:
        raise SentinelError("a Zeek log needs one #fields line. Give each kind of log as a file of its own.")
    names = headers.pop().split("\t")
    columns = split(re.sub(r"^#.*", "", text, flags=re.MULTILINE), "\t", len(names), 1, quote=False)
    return names, [_booleans(_blank(_blank(column, "-"), "(empty)")) for column in columns]


def read_json(text: str) -> tuple[list[str], list[Any]]:
    """JSON lines or one array of objects. Nested keys are joined with dots, as Zeek writes them."""
    if text.lstrip().startswith("["):
        objects = _parsed(text, 1)
    else:
        objects = [_parsed(line, number) for number, line in enumerate(io.StringIO(text), 1) if line.strip()]
    if not all(isinstance(item, dict) for item in objects):
        raise SentinelError("each of its JSON records must be an object.")
    frame = pd.json_normalize(objects)
    return list(frame.columns), [
        pa.array([_cell(value) for value in frame[name]], pa.string()) for name in frame
    ]


def _parsed(text: str, line: int) -> Any:
    try:
        # Numbers stay as they are written: a label keeps its spelling, and columns are typed in one place.
        return json.loads(text.rstrip(), parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise SentinelError(f"line {line + error.lineno - 1} is not JSON ({error.msg}).") from error


def _cell(value: Any) -> str | None:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return None if pd.isna(value) else str(value).lower() if isinstance(value, bool) else value


def _blank(column: Any, mark: str) -> Any:
    return pc.if_else(pc.equal(column, mark), "", column)


def _booleans(column: Any) -> Any:
    """Zeek's T and F, as its JSON logs have them."""
    if not pc.all(pc.is_in(column, pa.array(["T", "F", ""]))).as_py():
        return column
    return pc.replace_substring(pc.replace_substring(column, "T", "true"), "F", "false")
