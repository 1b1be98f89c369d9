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
from sentinel.source import FLOW_COLUMNS, InputFile, Reading, Source

if TYPE_CHECKING:
    from sentinel.analysis.result import Analysis
    from sentinel.analysis.run import analyze
    from sentinel.api import extract
    from sentinel.connections.payload import Chunk, Payload
    from sentinel.files import refuse_overwrite
    from sentinel.host import Host
    from sentinel.learning.comparison import compare
    from sentinel.learning.evaluation import evaluate
    from sentinel.learning.model import Model
    from sentinel.learning.training import train
    from sentinel.tables.options import TableOptions
    from sentinel.tables.read import read_table
    from sentinel.tables.write import row_writer
    from sentinel.telemetry.rehearsal import ClosedLoop

# Imported on first use, so that `sentinel --help` and plugin loading stay quick.
_LAZY = {
    "Analysis": "sentinel.analysis.result",
    "Chunk": "sentinel.connections.payload",
    "ClosedLoop": "sentinel.telemetry.rehearsal",
    "Host": "sentinel.host",
    "Model": "sentinel.learning.model",
    "Payload": "sentinel.connections.payload",
    "TableOptions": "sentinel.tables.options",
    "analyze": "sentinel.analysis.run",
    "compare": "sentinel.learning.comparison",
    "evaluate": "sentinel.learning.evaluation",
    "extract": "sentinel.api",
    "read_table": "sentinel.tables.read",
    "refuse_overwrite": "sentinel.files",
    "row_writer": "sentinel.tables.write",
    "train": "sentinel.learning.training",
}

__all__ = [
    "API_VERSION",
    "FLOW_COLUMNS",
    "Analysis",
    "Block",
    "Chunk",
    "ClosedLoop",
    "Column",
    "Decision",
    "Detector",
    "Enforcer",
    "Evidence",
    "Extractor",
    "Host",
    "Incident",
    "InputFile",
    "Learner",
    "Model",
    "Notifier",
    "Payload",
    "PayloadRequest",
    "Reading",
    "SentinelError",
    "Source",
    "Status",
    "TableOptions",
    "Training",
    "Verdict",
    "analyze",
    "atomic_output",
    "compare",
    "evaluate",
    "extract",
    "hookimpl",
    "read_table",
    "refuse_overwrite",
    "row_writer",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'sentinel' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
