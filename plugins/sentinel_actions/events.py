"""Incidents and decisions as Suricata EVE events."""

import json
import math
import zlib
from abc import ABC, abstractmethod
from datetime import UTC, datetime
from typing import Any

from sentinel import Decision, Incident, Notifier, Verdict

# Suricata leaves the million signature ids from here on to local rules.
LOCAL_SIGNATURES = 1_000_000
_JSON = json.JSONEncoder(separators=(",", ":"))
_ALREADY_PLAIN = {str, int, bool, Verdict}


class EventNotifier(Notifier, ABC):
    """A notifier that passes on each event as one line of ASCII JSON."""

    @abstractmethod
    def write(self, line: bytes, severity: int) -> None:
        """`severity` is Suricata's: 1 for a malicious alert, 2 for a suspicious one, 3 for the rest."""

    def on_incident(self, incident: Incident) -> None:
        self._emit(incident_event(incident))

    def on_decision(self, decision: Decision) -> None:
        self._emit(decision_event(decision))

    def _emit(self, event: dict[str, Any]) -> None:
        line = _JSON.encode(_plain(event)).encode()
        self.write(line, (event.get("alert") or {}).get("severity", 3))


def incident_event(incident: Incident) -> dict[str, Any]:
    ended = incident.stage == "ended"
    alert = {
        "action": "blocked" if incident.action.startswith("blocked") else "allowed",
        "gid": 1,
        "signature_id": LOCAL_SIGNATURES + zlib.crc32(incident.label.encode()) % LOCAL_SIGNATURES,
        "rev": 1,
        "signature": f"SENTINEL {incident.label}",
        "category": incident.label,
        "severity": 1 if incident.verdict is Verdict.MALICIOUS else 2,
    }
    return {
        "timestamp": timestamp(incident.time),
        "event_type": "incident_end" if ended else "alert",
        # The sources of a flood are many and probably forged: naming one would accuse it.
        "src_ip": incident.src_ip if incident.node else None,
        "dest_ip": incident.dst_ip,
        "dest_port": incident.dst_port,
        "proto": incident.protocol and incident.protocol.upper(),
        "alert": None if ended else alert,
        "sentinel": {
            "incident": incident.id,
            "stage": incident.stage,
            "class": incident.label,
            "verdict": incident.verdict,
            "node": incident.node,
            "first_seen": timestamp(incident.first_seen),
            "last_seen": timestamp(incident.last_seen),
            "connections": incident.connections,
            "packets": incident.packets,
            "sources": incident.sources,
            "targets": incident.targets,
            "ports": incident.ports,
            "confidence": round(float(incident.confidence), 4),
            "verified": incident.verified,
            "reasons": incident.reasons,
            "action": incident.action,
            "context": incident.context or None,
        },
    }


def decision_event(decision: Decision) -> dict[str, Any]:
    return {
        "timestamp": timestamp(decision.time),
        "event_type": "decision",
        "sentinel": {
            "node": decision.node,
            "status": decision.status,
            "reason": decision.reason,
            "expires_at": decision.expires_at and timestamp(decision.expires_at),
            "incident": decision.incident,
        },
    }


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds").replace("+00:00", "+0000")


def _plain(value: Any) -> Any:
    """The value in strict JSON's types. As in Suricata, a field with no value is left out."""
    if isinstance(value, dict):
        return {
            str(key): plain
            for key, item in value.items()
            if (plain := item if type(item) in _ALREADY_PLAIN else _plain(item)) is not None
        }
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):  # from NumPy
        return _plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
