"""Repeats an analysis, to learn which connections made one incident."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pandas as pd

from sentinel.capture.magic import is_capture, is_pipe
from sentinel.connections.layout import SECOND
from sentinel.core.errors import SentinelError
from sentinel.core.findings import Incident
from sentinel.host.host import Host
from sentinel.kernels import Array
from sentinel.runs.analysis.analyze import analyze
from sentinel.runs.inspection.spans import SPAN, flow_keys, spans
from sentinel.tables.options import TableOptions

_ENDED = np.dtype([("connection", "i8"), ("span", SPAN)])
_SLACK = SECOND // 100
"""For timestamps that are a little out of order."""
_LISTED = 10


def trace(
    paths: Sequence[Path],
    wanted: str,
    host: Host,
    model: Path | None,
    labels: Path | None,
    options: TableOptions,
) -> tuple[Incident, Array]:
    """The incident whose id starts with `wanted`, and its connections' spans. No action is told."""
    for path in paths:
        if is_pipe(path):
            raise SentinelError(
                "inspect reads its input more than once, which a pipe cannot do. Save it first."
            )
        if not is_capture(path):
            raise SentinelError(
                f"{path} holds no packets. Give the pcap or pcapng that the incident is from."
            )
    wanted, members = wanted.strip().lower(), []

    def witness(incident: str, connections: Array) -> None:
        if incident.startswith(wanted):
            members.append(connections)

    # A connection may end before it is known to be evidence, so all are noted, and on disk.
    with TemporaryFile() as ended:

        def note(rows: pd.DataFrame) -> None:
            ends = rows[rows["event"] == "end"]
            first, last = ends["ts"].to_numpy() * SECOND, (ends["ts"] + ends["elapsed"]).to_numpy() * SECOND
            records = np.empty(len(ends), _ENDED)
            records["connection"] = ends["connection"]
            records["span"] = spans(flow_keys(ends), first - _SLACK, last + _SLACK)
            ended.write(records.tobytes())

        found = analyze(
            paths,
            model=model,
            labels=labels,
            host=host,
            options=options,
            watcher=note,
            witness=witness,
            notify=False,
        )
        incident = _only(wanted, found.incidents)
        numbers, parts = np.concatenate(members), []
        ended.seek(0)
        while len(records := np.frombuffer(ended.read(_ENDED.itemsize << 20), _ENDED)):
            parts.append(records["span"][np.isin(records["connection"], numbers)])
    return incident, np.concatenate(parts)


def _only(wanted: str, incidents: list[Incident]) -> Incident:
    matches = [incident for incident in incidents if incident.id.startswith(wanted)]
    if len(matches) == 1:
        return matches[0]
    known = ", ".join(f"{item.id} ({item.label})" for item in (matches or incidents)[:_LISTED]) or "none"
    if matches:
        raise SentinelError(
            f'{len(matches):,} incidents start with "{wanted}". Give more of the id: {known}.'
        )
    raise SentinelError(
        f'There is no incident "{wanted}" here. An id needs the captures, settings, --model, --labels and '
        f"--filter of the analysis that gave it. The first incidents found: {known}."
    )
