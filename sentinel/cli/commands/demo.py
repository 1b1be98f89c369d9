"""`sentinel demo`"""

from pathlib import Path
from typing import Annotated

import typer

from sentinel.cli.commands.analyze import run_analysis
from sentinel.cli.terminal import say
from sentinel.core.errors import SentinelError
from sentinel.core.files import atomic_output, refuse_overwrite
from sentinel.core.scratch import scratch_folder

app = typer.Typer()


@app.command()
def demo(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Keep the capture in this new file, to try other commands on."),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Also write the result as an HTML page.")] = None,
) -> None:
    """Write a small capture with everyday traffic and attacks, and analyze it."""
    from sentinel.testing.demo import demo_capture

    if output and output.exists():
        raise SentinelError(f"{output} already exists. Give a new file name for the demo's capture.")
    refuse_overwrite([output, report], [])
    with scratch_folder() as folder:
        path = output or folder / "demo.pcap"
        with atomic_output(path) as scratch:
            demo_capture().write(scratch)
        say("Made up two minutes of office traffic, with five attacks hidden in it.")
        run_analysis([path], report=report)
    say("Next: sentinel analyze YOUR.pcap")
