"""`sentinel watch`"""

import os
import socket
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentinel.cli.capture_options import SOURCE_HELP
from sentinel.cli.durations import duration
from sentinel.core.errors import SentinelError
from sentinel.core.files import STDIN, real, refuse_overwrite
from sentinel.host.source import Source

if TYPE_CHECKING:
    from sentinel.host.host import Host

app = typer.Typer()
TABLES = ".csv", ".tsv", ".json", ".jsonl"


@app.command()
def watch(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help='Network interfaces, or "any"; a Zeek folder, an EVE file or udp://ADDRESS:PORT; '
            "or a growing telemetry file, or -.",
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
    source: Annotated[str | None, typer.Option(metavar="NAME", help=SOURCE_HELP)] = None,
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
    from sentinel.runs.alerts import alert_writer
    from sentinel.runs.watch.session import Options

    host = Host({"capture": {"filter": bpf}, "watch": {"metrics_port": metrics}})
    if eve and (writer := alert_writer(host, needed=True)):
        getattr(host.settings, writer)["path"] = eve
    options = Options(model or MODEL, block, block_unverified, records, labels, retrain)
    targets = set(sources) - {"any", *(name for _, name in socket.if_nameindex())}
    if follower := _follower(targets, source, host):
        if len(sources) > 1 or bpf:
            raise SentinelError(
                f"{min(targets)} gives records, and no packets. Watch it alone, with no --filter."
            )
        from sentinel.runs.watch.traffic import watch_logs

        (target,) = targets
        # One spelling for one log, whose place is saved under it. The name may be a link that moves.
        path = Path(os.path.normpath(Path(target).absolute()))
        watch_logs(follower, target if "://" in target else str(real(path.parent) / path.name), host, options)
    elif telemetry := _telemetry(targets, len(sources)):
        if not model and telemetry != STDIN:
            raise SentinelError(
                f"{telemetry} is no log that a source can follow, or is not there yet. For one that is "
                "still to be written, name its source, such as --source suricata. Finished logs are for "
                "`sentinel analyze`, and telemetry needs a --model from `sentinel train`."
            )
        from sentinel.runs.watch.telemetry import watch_telemetry

        watch_telemetry(telemetry, host, options)
    else:
        from sentinel.runs.watch.traffic import watch_interfaces

        watch_interfaces(sources, host, options)


def _follower(targets: set[str], named: str | None, host: "Host") -> Source | None:
    """The source plugin whose log or address this is."""
    if named and not targets:
        raise SentinelError("--source is for logs and flow exports. Leave it out to watch an interface.")
    plugins = [host.create(Source, named)] if named else host.create_all(Source)
    return next((plugin for plugin in plugins for target in targets if named or plugin.follows(target)), None)


def _telemetry(targets: set[str], given: int) -> Path | None:
    """The target, if it is a file and not an interface. It need not exist yet."""
    from sentinel.capture.magic import is_capture

    for source in targets:
        path = Path(source)
        if source == "-" or "/" in source or path.exists() or path.suffix.lower() in TABLES:
            if given > 1:
                raise SentinelError(f"{source} is a file. Watch either one file, or interfaces.")
            if path.is_dir() or (path.is_file() and is_capture(path)):
                raise SentinelError(
                    f"{source} is not live traffic, a live log or telemetry. Use: sentinel analyze"
                )
            return path
    return None
