"""Network intrusion detection that learns from very few labels.

The names here, `sentinel.kernels` and `sentinel.testing` are the public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sentinel.core.errors import SentinelError
from sentinel.core.files import atomic_output
from sentinel.core.findings import Block, Decision, Evidence, Incident, Status, Traits, Verdict
from sentinel.core.rows import PAYLOAD
from sentinel.host.contracts import (
    Column,
    Detector,
    Enforcer,
    Extractor,
    Learner,
    Notifier,
    PayloadRequest,
    Training,
)
from sentinel.host.hookspecs import API_VERSION, hookimpl
from sentinel.host.source import FLOW_COLUMNS, Reading, Source
from sentinel.sources.files import InputFile

if TYPE_CHECKING:
    from sentinel.connections.payload import Chunk, Payload
    from sentinel.core.files import refuse_overwrite
    from sentinel.host.host import Host
    from sentinel.model.model import Model
    from sentinel.runs.analysis.analyze import analyze
    from sentinel.runs.analysis.result import Analysis
    from sentinel.runs.extraction import extract
    from sentinel.runs.telemetry.closed_loop import ClosedLoop
    from sentinel.tables.options import TableOptions
    from sentinel.tables.read import read_table
    from sentinel.tables.write import row_writer
    from sentinel.training.comparison import compare
    from sentinel.training.evaluation import evaluate
    from sentinel.training.training import train

# Imported on first use, so that `sentinel --help` and plugin loading stay quick.
_LAZY = {
    "Analysis": "sentinel.runs.analysis.result",
    "Chunk": "sentinel.connections.payload",
    "ClosedLoop": "sentinel.runs.telemetry.closed_loop",
    "Host": "sentinel.host.host",
    "Model": "sentinel.model.model",
    "Payload": "sentinel.connections.payload",
    "TableOptions": "sentinel.tables.options",
    "analyze": "sentinel.runs.analysis.analyze",
    "compare": "sentinel.training.comparison",
    "evaluate": "sentinel.training.evaluation",
    "extract": "sentinel.runs.extraction",
    "read_table": "sentinel.tables.read",
    "refuse_overwrite": "sentinel.core.files",
    "row_writer": "sentinel.tables.write",
    "train": "sentinel.training.training",
}

__all__ = [
    "API_VERSION",
    "FLOW_COLUMNS",
    "PAYLOAD",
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
    "Traits",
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
