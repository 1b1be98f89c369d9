"""The page of `analyze --report`."""

import logging
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sentinel.core.accounting import remarks
from sentinel.core.findings import Verdict
from sentinel.host.contracts import Extractor
from sentinel.host.host import Host
from sentinel.report.hosts import host_views
from sentinel.report.page import write_page
from sentinel.report.timeline import node_layout, traffic_layout
from sentinel.report.traffic import Traffic
from sentinel.runs.analysis.result import Analysis

INCIDENTS, _WARNINGS = 1000, 50


class Report(logging.Handler):
    """Give `traffic` to `analyze` as its watcher, then `write` the result."""

    def __init__(
        self,
        inputs: Sequence[Path],
        model: Path | None = None,
        labels: Path | None = None,
        bpf: str | None = None,
    ) -> None:
        super().__init__(logging.WARNING)
        self.traffic = Traffic()
        self._inputs, self._options = inputs, {"--model": model, "--labels": labels, "--filter": bpf}
        self._warnings: list[str] = []

    @contextmanager
    def noting_warnings(self) -> Iterator[None]:
        """A cut file or a failed plugin is part of the result, for a reader who never saw the terminal."""
        logger = logging.getLogger("sentinel")
        logger.addHandler(self)
        try:
            yield
        finally:
            logger.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if len(self._warnings) < _WARNINGS and record.getMessage() not in self._warnings:
            self._warnings.append(record.getMessage())

    def write(self, path: Path, analysis: Analysis, host: Host) -> None:
        shown, tables = analysis.incidents[:INCIDENTS], self.traffic.tables()
        trusted = [label for label, verdict in analysis.verdicts.items() if verdict is Verdict.TRUSTED]
        telemetry = analysis.timeline if analysis.timeline and analysis.timeline.periods else None
        if moments := "moments" in tables:
            layout = traffic_layout(tables["moments"], self.traffic.resolution, shown, trusted)
        options = [str(word) for pair in self._options.items() if pair[1] for word in pair]
        cited = {reason.partition(" is ")[0] for incident in shown for reason in incident.reasons}
        columns = (column for kind in host.classes(Extractor).values() for column in kind.columns)
        write_page(
            path,
            "analysis.html",
            analysis=analysis,
            inputs=self._inputs,
            options=self._options,
            captured="connections" in analysis.counts,
            incidents=shown,
            meanings={column.name: column.meaning for column in columns if column.name in cited},
            flagged=sum(count for label, count in analysis.predicted.items() if label not in trusted),
            period=moments and (tables["moments"]["first"].min(), tables["moments"]["last"].max()),
            layout=layout if moments else telemetry and node_layout(telemetry),
            hosts=host_views(tables, shown, trusted),
            pruned=self.traffic.pruned,
            gaps=[*self._warnings, *remarks(analysis.counts)],
            inspect=shlex.join(
                ["sentinel", "inspect", *map(str, self._inputs), *options, "--incident", "ID"]
            ),
        )
