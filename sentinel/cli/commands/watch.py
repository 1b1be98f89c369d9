"""`sentinel watch`"""

from pathlib import Path
from typing import Annotated

import typer

from sentinel.cli.durations import duration
from sentinel.errors import SentinelError
from sentinel.files import refuse_overwrite

app = typer.Typer()


@app.command()
def watch(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help='One or more network interfaces, or "any".')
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
    refuse_overwrite([eve], [model, labels])
    from sentinel.host import Host
    from sentinel.starter import MODEL
    from sentinel.watch.interfaces import watch_interfaces
    from sentinel.watch.session import Options

    host = Host({"eve": {"path": eve}, "capture": {"filter": bpf}, "watch": {"metrics_port": metrics}})
    watch_interfaces(
        sources, host, Options(model or MODEL, block, block_unverified, records, labels, retrain)
    )
