"""Which of Zeek's logs a file holds, and how it is laid out."""

import csv
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from sentinel_logs.lines import json_object

CONN, CONN_PART, OTHER = "conn", "conn part", "other"
"""A part is what a log filter wrote under a name of its own. Beside a conn log, it repeats that one."""
REQUEST_KINDS = ("dns", "http", "ssl", "ssh")
TELLTALES = {
    CONN: ("conn_state", "orig_pkts", "orig_bytes", "orig_ip_bytes"),
    "dns": ("query",),
    "http": ("host",),
    "ssl": ("server_name",),
    "ssh": ("auth_attempts", "auth_success"),
}
"""Fields that give away the kind of a record which does not name its log."""
ADDRESSING = {"ts", "uid", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto"}
PATH_KEYS = ("_path", "@stream")
OTHER_LOGS = re.compile(
    "analyzer|broker|capture_loss|cluster|config|dce_rpc|dhcp|dnp3|dpd|files|ftp|intel|irc|kerberos|"
    "known_[a-z]+|ldap|ldap_search|loaded_scripts|modbus|mqtt_[a-z]+|mysql|netcontrol|notice|notice_alarm|ntlm|"
    "ntp|ocsp|packet_filter|pe|postgresql|quic|radius|rdp|redis|reporter|rfb|signatures|sip|smb_[a-z]+|smtp|"
    "snmp|socks|software|stats|syslog|telemetry|telemetry_histogram|traceroute|tunnel|unknown_protocols|"
    "websocket|weird|weird_stats|x509"
)
PROSE = re.compile(r"(conn-summary|stderr|stdout|prof)([._-].*)?\.log(\..*)?")
REPEATS = re.compile(r"open_(conn|dns|http|ssl|ssh)|conn[_-](long|bulk|burst|agg)|long_conn")
"""Logs that report a connection while it is open, or sum several. The conn log has each once more."""


@dataclass(frozen=True)
class Layout:
    """How to read the lines that follow a header."""

    kind: str
    names: tuple[str, ...]
    delimiter: str
    quoted: bool = False
    edited: bool = False
    """Another program than Zeek wrote it."""
    unset: tuple[str, ...] = ("-", "(empty)")


class Headers:
    """Follows the header lines of a file, which may hold several logs."""

    def __init__(self, file: Path) -> None:
        self.layout: Layout | None = None
        self._file = file
        self._said: dict[str, str] = {}

    def take(self, line: bytes) -> bool:
        """Whether the line belongs to a header."""
        text = line.decode().rstrip("\n")
        if found := re.match(r'"?#([a-z_]+)"?([^\w"]?)(.*)', text):
            self._directive(*found.groups())
        elif not text.startswith("#"):
            return self._row_of_names(text)
        return True

    def _directive(self, key: str, delimiter: str, value: str) -> None:
        if key != "fields":
            self._said[key] = value.strip(f'{delimiter}" ')
            return
        said, self._said = self._said, {}
        delimiter = delimiter or "\t"
        # A spreadsheet that saves the log as CSV leaves `#fields` in a cell of its own.
        edited = delimiter != "\t" and f"\\x{ord(delimiter):02x}" not in said.get("separator", "").lower()
        edited = edited and said.get("separator") != delimiter
        names = _names(value.rstrip(delimiter), delimiter)
        unset = said.get("unset_field", "-"), said.get("empty_field", "(empty)")
        kind = kind_of(said.get("path"), names, self._file)
        self.layout = Layout(kind, names, delimiter, edited, edited, unset)

    def _row_of_names(self, text: str) -> bool:
        if "orig_h" not in text.lower() or text.startswith("{") or len(text) > 1 << 16:
            return False
        for delimiter in "\t,;|":
            names = _names(text, delimiter)
            # A record has a time, so no URL that lists Zeek's fields can make it pass for a header.
            if "id.orig_h" in names and len(names) > 1 and not re.search(r"\d{4}-\d\d|\d\.\d|\d{9}", text):
                quoted = delimiter != "\t" or '"' in text
                self.layout = Layout(kind_of(None, names, self._file), names, delimiter, quoted, edited=True)
                return True
        return False


def field_name(spelling: str) -> str:
    return re.sub(r"^id_(?=(orig|resp)_[hp]$)", "id.", spelling.strip().lower())


def log_name(file: Path) -> str:
    """`conn` for conn.log, conn.09:00:00-10:00:00.log.gz or conn-24-01-31_09.00.00.log."""
    return re.split(r"\.|[_-]+\d", file.name.lower().removeprefix("json_streaming_"))[0]


def is_named_other(file: Path) -> bool:
    return ".log" in file.name and bool(OTHER_LOGS.fullmatch(log_name(file)))


def kind_of(path: str | None, names: Collection[str], file: Path) -> str:
    """`path` is Zeek's name for the log, if the file gives it."""
    if REPEATS.search(path or file.name.lower()) or (not path and is_named_other(file)):
        return OTHER
    kind = path if path in TELLTALES else None
    kind = kind or next((kind for kind, signs in TELLTALES.items() if any(s in names for s in signs)), None)
    if not path and not kind and log_name(file) in TELLTALES:
        kind = log_name(file)
    if not path and not kind:
        own = {name for name in names if name and not re.search("label|unnamed", name)}
        return CONN if own <= {*ADDRESSING, "service", "duration", "history"} else OTHER
    if kind == CONN:
        is_part = path not in (None, CONN) or file.name.startswith(("json_streaming_", "conn_red"))
        return CONN_PART if is_part else CONN
    return kind if kind and (not path or path.startswith(kind)) else OTHER


def first_kind(lines: list[bytes], file: Path) -> str | None:
    """The kind of log that a file with these first lines starts with, or None if it is not Zeek's."""
    if PROSE.fullmatch(file.name):
        return OTHER
    headers = Headers(file)
    for line in lines[:20]:
        if record := json_object(line):
            return _json_kind(record, file)
        if headers.take(line) and headers.layout:
            signed = {*ADDRESSING, "conn_state"} & {*headers.layout.names} or b"#separator" in b"".join(
                lines[:3]
            )
            return headers.layout.kind if signed else None
    if not lines or lines[0].startswith(b"#separator "):
        is_ours = lines or is_named_other(file) or (log_name(file) in TELLTALES and ".log" in file.name)
        return OTHER if is_ours else None
    is_json = lines[0].lstrip().startswith((b"{", b"["))
    return OTHER if is_json and re.search(rb'"id[._]orig_h"\s*:', b"".join(lines)) else None


def _json_kind(record: dict[str, object], file: Path) -> str | None:
    names = set(map(field_name, record))
    if isinstance(inner := record.get("id"), dict):
        names = names - {"id"} | {f"id.{key}" for key in inner}
    path = next((value for key in PATH_KEYS if isinstance(value := record.get(key), str)), None)
    if "id.orig_h" in names or {"uid", "conn_state"} <= names or (path and "ts" in names):
        return kind_of(path, names, file)
    return OTHER if is_named_other(file) and "event_type" not in names else None


def _names(text: str, delimiter: str) -> tuple[str, ...]:
    return tuple(map(field_name, next(csv.reader([text[: 1 << 16]], delimiter=delimiter), [])))
