"""Matching column names, however they are spelt."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from sentinel.core.errors import SentinelError

_SENDING = "src", "source", "orig", "idorig", "ipv4src", "l4src", "client"
_RECEIVING = "dst", "dest", "destination", "resp", "idresp", "ipv4dst", "l4dst", "server"
_ADDRESS = "ip", "addr", "address", "ipaddress", "ipaddr", "h"
ALIASES = {
    "src_ip": (*(side + part for side in _SENDING for part in _ADDRESS), "saddr", "ipsrc"),
    "dst_ip": (*(side + part for side in _RECEIVING for part in _ADDRESS), "daddr", "ipdst"),
    "src_port": (*(side + "port" for side in _SENDING), "sport", "idorigp"),
    "dst_port": (*(side + "port" for side in _RECEIVING), "dport", "dsport", "idrespp"),
    "ts": ("timestamp", "time", "datetime", "stime", "starttime"),
}
"""What other tools call the identity columns."""

LABELS = "label", "class", "labels", "attackcat", "attacktype", "attack", "nodestatus", "target"
"""The usual names of a label column, the likeliest first."""


@functools.lru_cache(maxsize=4096)
def key(name: str) -> str:
    """The same for "Flow Bytes/s", " flow_bytes_s" and "FlowBytesS"."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "", folded) or folded


def find(columns: Iterable[str], name: str) -> str | None:
    """The column that `name` means. An exact spelling comes first."""
    columns = list(columns)
    if name in columns:
        return name
    for wanted in key(name), *ALIASES.get(name, ()):
        matches = [column for column in columns if key(str(column)) == wanted]
        if len(matches) > 1:
            raise SentinelError(f'The columns {quoted(matches)} could each be "{name}". Rename one.')
        if matches:
            return matches[0]
    return None


def select(columns: Sequence[str], patterns: Iterable[str]) -> list[str]:
    """The columns that names or globs choose. A pattern that chooses none is a mistake."""
    chosen: set[str] = set()
    for pattern in patterns:
        named = find(columns, pattern) if not set(pattern) & set("*?") else None
        matches = [named] if named else [c for c in columns if fnmatchcase(c.casefold(), pattern.casefold())]
        if not matches:
            raise no_such_column(pattern, columns)
        chosen.update(matches)
    return [column for column in columns if column in chosen]


def label_column(columns: Sequence[str], wanted: str | None) -> str | None:
    """The column that the user named, or else the likeliest one."""
    names = [wanted] if wanted else LABELS
    return next(filter(None, (find(columns, name) for name in names)), None)


def no_such_column(name: str, columns: Sequence[str]) -> SentinelError:
    close = difflib.get_close_matches(name, columns, 1)
    hint = f'Did you mean "{close[0]}"?' if close else f"The columns are {quoted(columns)}."
    return SentinelError(f'There is no column "{name}". {hint}')


def quoted(names: Iterable[object], most: int = 8) -> str:
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f'"{str(name)[:60]}"' for name in names[:most]) + more
