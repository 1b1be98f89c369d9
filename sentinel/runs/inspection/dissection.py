"""Wireshark's view of packets, as lines of plain text."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sentinel.capture.wireshark import dissect

# Wireshark's own summary quotes passwords and tokens, so ours names the fields that it may show.
_SHOWN = {
    "ftp": ("request_command", "response_code"),
    "http": ("request_method", "host", "response_code"),
    "dns": ("qry_name", "flags_rcode"),
    "tls": ("handshake_extensions_server_name",),
    "ssh": ("protocol",),
    "smtp": ("response_code",),
    "icmp": ("type", "code"),
    "icmpv6": ("type", "code"),
}
_FTP_COMMANDS = {"USER", "PASS", "AUTH", "QUIT", "LIST", "RETR", "STOR", "CWD", "PASV", "EPSV", "PORT"}
_FLAGS = "FIN", "SYN", "RST", "PSH", "ACK", "URG"
HEADERS = "Time (UTC)", "From", "To", "Bytes", "Layers", "Details"


def summaries(capture: Path) -> list[list[str]]:
    """A row under HEADERS for each packet."""
    return dissect(capture, _summary)


def trees(capture: Path) -> list[list[str]]:
    """Every field of every layer of each packet, payload included."""
    return dissect(capture, _tree)


def _summary(packet: Any) -> list[str]:
    source, target, names, details = "", "", [], []
    for layer in packet.layers:
        name, field = layer.layer_name, layer.get_field
        names += [name] * (name not in ("eth", "DATA") and not name.startswith("_"))
        if name in ("ip", "ipv6"):
            source, target = (
                f"[{field(end)}]" if name == "ipv6" else str(field(end)) for end in ("src", "dst")
            )
        elif name in ("tcp", "udp") and field("dstport"):
            source, target = f"{source}:{field('srcport')}", f"{target}:{field('dstport')}"
            bits = int(field("flags") or "0", 16)
            details = [",".join(flag for bit, flag in enumerate(_FLAGS) if bits >> bit & 1)]
        for key in _SHOWN.get(name, ()):
            # Any line from an FTP client counts as a command, a password typed out of turn too.
            if (value := field(key)) and (key != "request_command" or value.upper() in _FTP_COMMANDS):
                details.append(str(value.showname or value))
        if name in ("icmp", "icmpv6"):  # what follows is the quoted packet
            break
    return [_moment(packet), source, target, packet.length, " ".join(names), "; ".join(filter(None, details))]


def _tree(packet: Any) -> list[str]:
    lines = [f"Packet {packet.number}: {packet.length} bytes at {_moment(packet)} UTC"]
    for layer in packet.layers:
        lines.append(f"  {layer.layer_name.upper()}")
        fields = (field for name in layer.field_names for field in layer.get_field(name).all_fields)
        # pyshark groups fields by name, which would part each DNS answer from its address.
        in_order = sorted(fields, key=lambda field: int(field.pos or 0))
        lines += [f"    {field.showname or field.show}" for field in in_order if not field.hide]
    return lines


def _moment(packet: Any) -> str:
    stamp = packet.sniff_timestamp  # a number or a date, by the version of Wireshark
    moment = datetime.fromisoformat(stamp) if "T" in stamp else datetime.fromtimestamp(float(stamp), UTC)
    return f"{moment:%H:%M:%S.%f}"
