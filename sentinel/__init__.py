"""Network intrusion detection that learns from very few labels.

The names here, `sentinel.kernels` and `sentinel.testing` are the public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sentinel.contracts import (
    Column,
    Detector,
    Enforcer,
    Extractor,
    Learner,
    Notifier,
    PayloadRequest,
    Training,
)
from sentinel.errors import SentinelError
from sentinel.files import atomic_output
from sentinel.findings import Block, Decision, Evidence, Incident, Status, Verdict
from sentinel.hookspecs import API_VERSION, hookimpl

if TYPE_CHECKING:
    from sentinel.connections.payload import Chunk, Payload
    from sentinel.host import Host

# Imported on first use, so that `sentinel --help` and plugin loading stay quick.
_LAZY = {
    "Chunk": "sentinel.connections.payload",
    "Host": "sentinel.host",
    "Payload": "sentinel.connections.payload",
}

__all__ = [
    "API_VERSION",
    "Block",
    "Chunk",
    "Column",
    "Decision",
    "Detector",
    "Enforcer",
    "Evidence",
    "Extractor",
    "Host",
    "Incident",
    "Learner",
    "Notifier",
    "Payload",
    "PayloadRequest",
    "SentinelError",
    "Status",
    "Training",
    "Verdict",
    "atomic_output",
    "hookimpl",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'sentinel' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
