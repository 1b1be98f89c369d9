"""`sentinel inspect`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentinel.cli.capture_options import Filter
from sentinel.cli.incident_view import headline
from sentinel.cli.table_options import with_table_options
from sentinel.cli.terminal import progress, say
from sentinel.core.console import console, table
from sentinel.core.errors import SentinelError
from sentinel.core.files import atomic_output, refuse_overwrite
from sentinel.core.scratch import scratch_folder
from sentinel.core.text import counted, printable
from sentinel.tables.options import TableOptions

if TYPE_CHECKING:
    from collections.abc import Iterator

    from sentinel.capture.frames import Frames

app = typer.Typer()
SHOWN, MOST_SHOWN = 40, 10_000


@app.command()
@with_table_options
def inspect(
    captures: Annotated[
        list[Path], typer.Argument(metavar="CAPTURE...", help="Captures, or folders of them.")
    ],
    incident: Annotated[str, typer.Option(metavar="ID", help="An incident's id, or its first characters.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the packets to a .pcap or .pcapng file.")
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Show every field. Passwords sent in the clear are among them.")
    ] = False,
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help=f"Only the first packets. Default: {SHOWN}, or all for -o."),
    ] = None,
    model: Annotated[Path | None, typer.Option(help="As given to `analyze`.")] = None,
    labels: Annotated[Path | None, typer.Option(help="As given to `analyze`.")] = None,
    bpf: Filter = None,
    *,
    options: TableOptions,
) -> None:
    """Show the packets behind an incident as Wireshark dissects them, or save them as a capture."""
    from sentinel.capture.wireshark import has_tshark
    from sentinel.host.host import Host
    from sentinel.runs.inspection.frames import first, frames_of
    from sentinel.runs.inspection.incident import trace

    if output and (full or output.suffix.lower() not in (".pcap", ".pcapng", ".cap")):
        raise SentinelError("-o writes the packets themselves: name a .pcap or .pcapng file, without --full.")
    if not output and not has_tshark():
        raise SentinelError(
            "Dissecting needs Wireshark's tshark: install it (apt install tshark, dnf install wireshark-cli, "
            "brew install wireshark). Saving the packets does not: add -o FILE.pcap."
        )
    if not output and (limit := limit or SHOWN) > MOST_SHOWN:
        raise SentinelError(f"At most {MOST_SHOWN:,} packets are dissected. Save more with -o FILE.pcap.")
    refuse_overwrite([output], [*captures, model, labels])
    host = Host({"capture": {"filter": bpf}})
    with progress("Finding the incident"):
        found, connections = trace(captures, incident, host, model, labels, options)
    say(printable(f"{found.verdict.upper()} {headline(found)}: {found.reasons[0]}"))
    frames = frames_of(captures, host.settings.capture.filter, connections)
    frames = first(frames, limit) if limit else frames
    count = _save(frames, output) if output else _show(frames, full)
    if output:
        say(f"Wrote {counted(count, 'packet')} to {output}, with whatever they carry in the clear.")
    elif count == limit:
        say(f"Stopped after {counted(count, 'packet')}. For more: --limit N, or -o FILE.pcap.")


def _save(frames: Iterator[Frames], path: Path) -> int:
    from sentinel.capture.writer import write_pcap, write_pcapng

    with atomic_output(path) as scratch, progress("Collecting its packets"):
        if not path.exists():
            scratch.chmod(0o600)  # payload can hold passwords
        return (write_pcapng if path.suffix.lower() == ".pcapng" else write_pcap)(scratch, frames)


def _show(frames: Iterator[Frames], full: bool) -> int:
    from sentinel.runs.inspection.dissection import HEADERS, summaries, trees

    with scratch_folder() as folder:
        count = _save(frames, path := folder / "incident.pcapng")
        if full:
            print("\n\n".join("\n".join(map(printable, lines)) for lines in trees(path)))
        else:
            console().print(table(HEADERS, summaries(path)))
    return count
