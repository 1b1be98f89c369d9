"""An analysis, for the terminal and as JSON."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from sentinel.cli.terminal import print_json
from sentinel.core.console import console, table
from sentinel.core.findings import Incident, Verdict
from sentinel.core.text import counted, printable

if TYPE_CHECKING:
    from sentinel.runs.analysis.result import Analysis

SHOWN = 50
"""Incidents that are printed in full."""
EARLIEST_DATE = 1e8
"""Smaller times count from the start of a recording or simulation, not from 1970."""
COLOURS = {Verdict.MALICIOUS: "bold red", Verdict.SUSPICIOUS: "yellow", Verdict.TRUSTED: "green"}


def show_json(analysis: Analysis) -> None:
    print_json(
        {
            "incidents": [asdict(incident) for incident in analysis.incidents],
            "predicted": analysis.predicted,
            "novel": analysis.novel,
            "counts": +analysis.counts,
            "timeline": analysis.timeline and asdict(analysis.timeline),
        }
    )


def show(analysis: Analysis) -> None:
    from rich.text import Text

    out = console()
    shown, rest = _choose(analysis.incidents)
    for incident in shown:
        began = datetime.fromtimestamp(incident.first_seen, UTC)
        verdict = (incident.verdict.upper(), COLOURS[incident.verdict])
        out.print(Text.assemble(verdict, " ", (printable(headline(incident)), "bold")), soft_wrap=True)
        for reason in incident.reasons:
            out.print(f"  {printable(reason)}", soft_wrap=True)
        when = f"from {began:%Y-%m-%d %H:%M:%S} UTC, " if incident.first_seen > EARLIEST_DATE else ""
        out.print(f"  {when}incident {incident.id}\n", style="dim")
    if rest:
        classes = Counter(printable(incident.label) for incident in rest).most_common()
        kinds = ", ".join(f"{count:,} {label}" for label, count in classes)
        out.print(f"And {len(rest):,} more ({kinds}): --json and --eve have them all.\n")
    if analysis.timeline:
        from sentinel.cli.timeline_view import show_timeline

        show_timeline(analysis.timeline)
    if "connections" not in analysis.counts:
        rows = [
            (label, analysis.verdicts.get(label) or "none", f"{count:,}")
            for label, count in analysis.predicted.most_common()
        ]
        out.print(table(["Class", "Verdict", "Rows"], rows))
        if analysis.novel:
            out.print(f"{counted(analysis.novel, 'row')} unlike anything in training.")
    malicious = sum(incident.verdict is Verdict.MALICIOUS for incident in analysis.incidents)
    if analysis.incidents:
        out.print(f"{counted(len(analysis.incidents), 'incident')}, {malicious:,} malicious.")
    elif "connections" in analysis.counts:
        out.print("No incidents.")


def _choose(incidents: list[Incident]) -> tuple[list[Incident], list[Incident]]:
    """Those to print and the rest, each in order. The kinds take turns, so a common one hides no other."""
    seen, turns = Counter[object](), []
    for item in incidents:
        kind = item.label, item.verdict, item.verified, item.node is None
        seen[kind] += 1
        turns.append(seen[kind])
    places = sorted(range(len(incidents)), key=turns.__getitem__)
    return [incidents[at] for at in sorted(places[:SHOWN])], [incidents[at] for at in sorted(places[SHOWN:])]


def headline(incident: Incident) -> str:
    source = incident.src_ip if incident.sources == 1 else incident.node
    by = f" by {source or incident.node or counted(incident.sources, 'source')}"
    target = incident.dst_ip or (incident.src_ip and counted(incident.targets, "host"))
    label = "traffic" if incident.label.casefold() == incident.verdict else incident.label
    return label + by + (f" on {target}" if target else "")
