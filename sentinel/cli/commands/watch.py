"""`sentinel watch`"""

import socket
from pathlib import Path
from typing import Annotated

import typer

from sentinel.cli.durations import duration
from sentinel.core.errors import SentinelError
from sentinel.core.files import refuse_overwrite

app = typer.Typer()
TABLES = ".csv", ".tsv", ".json", ".jsonl"


@app.command()
def watch(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...", help='Network interfaces, or "any"; or a growing telemetry file, or -.'
        ),
    ],
    model: Annotated[
        Path | None,
        typer.Option(help="Model file, taken up again when it changes. Default: the starter model."),
    ] = None,
    eve: Annotated[Path | None, typer.Option(help="Append alerts to this file, as EVE JSON lines.")] = None,
    block: Annotated[bool, typer.Option("--block", help="Block attackers, and not only alert.")] = False,
    block_unverified: Annotated[
        bool,
        typer.Option(
            "--block-unverified",
            help="With --block: also block on evidence that can be forged, such as scans.",
        ),
    ] = False,
    bpf: Annotated[str | None, typer.Option("--filter", help="A BPF filter, as for tcpdump.")] = None,
    records: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep recent connection rows here, for label and train."),
    ] = None,
    retrain: Annotated[
        float | None,
        typer.Option(
            parser=duration, metavar="EVERY", help="Self-train on the records this often, such as 6h or 1d."
        ),
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="The labels file that --retrain reads.")] = None,
    metrics: Annotated[
        int | None, typer.Option(metavar="PORT", help="Serve Prometheus metrics on this port of loopback.")
    ] = None,
) -> None:
    """Judge live traffic, and alert or block. Ctrl-C stops it."""
    if block_unverified and not block:
        raise SentinelError("--block-unverified only widens --block. Give both.")
    if retrain and not (records and labels):
        raise SentinelError(
            "--retrain needs rows and labels to learn from. Add --records DIR and --labels FILE."
        )
    if labels and not retrain:
        raise SentinelError(
            "--labels is read only by --retrain. Add it, or use `sentinel train` and --model."
        )
    refuse_overwrite([eve], [model, labels, *map(Path, sources)])
    from sentinel.host.host import Host
    from sentinel.model.starter import MODEL
    from sentinel.runs.watch.session import Options

    host = Host({"eve": {"path": eve}, "capture": {"filter": bpf}, "watch": {"metrics_port": metrics}})
    options = Options(model or MODEL, block, block_unverified, records, labels, retrain)
    if telemetry := _telemetry(sources):
        from sentinel.runs.watch.telemetry import watch_telemetry

        watch_telemetry(telemetry, host, options)
    else:
        from sentinel.runs.watch.interfaces import watch_interfaces

        watch_interfaces(sources, host, options)


def _telemetry(sources: list[str]) -> Path | None:
    """The source, if it is a file and not an interface. It need not exist yet."""
    from sentinel.capture.magic import is_capture

    interfaces = {"any", *(name for _, name in socket.if_nameindex())}
    for source in set(sources) - interfaces:
        path = Path(source)
        if source == "-" or "/" in source or path.exists() or path.suffix.lower() in TABLES:
            if len(sources) > 1:
                raise SentinelError(f"{source} is a file. Watch either one file, or interfaces.")
            if path.is_dir() or (path.is_file() and is_capture(path)):
                raise SentinelError(f"{source} is not live traffic or telemetry. Use: sentinel analyze")
            return path
    return None
