"""Assembles the commands, and turns errors into messages."""

import atexit
import gc
import logging
import os
import pkgutil
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from sentinel.cli import commands
from sentinel.cli.terminal import LogHandler, say
from sentinel.errors import SentinelError


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sentinel {version('sentinel-ids')}")
        raise typer.Exit


def _options(
    config: Annotated[
        Path | None,
        typer.Option(help="Settings file. Default: sentinel.toml, here or in your config folder."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Network intrusion detection that learns from very few labels. Start with: sentinel demo"""
    if config:
        # Through the environment, plugins' commands and child processes get the same file.
        os.environ["SENTINEL_CONFIG"] = str(config)


def build_app(wanted: str | None = None) -> typer.Typer:
    """The application. If `wanted` is a built-in command, no other is loaded."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, callback=_options)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted in names else names:
        app.add_typer(import_module(f"{commands.__name__}.{name}").app)
    if wanted not in names:
        from sentinel.registry import load_plugins

        for plugin in load_plugins():
            for command in plugin.commands:
                if command.__name__ not in names:
                    app.command()(command)
    return app


def _spare_imports(phase: str, details: object) -> None:
    """The first collection finds nothing to walk through."""
    gc.freeze()
    gc.callbacks.remove(_spare_imports)


def main() -> None:
    # Imports make a great many objects that never die, and collecting among them is wasted time.
    gc.set_threshold(200_000)
    gc.callbacks.append(_spare_imports)
    atexit.register(gc.freeze)
    # Between kernels the capture thread needs the GIL for a moment, and must not queue 5 ms for it.
    sys.setswitchinterval(0.0002)
    # As an exception, so that scratch files are cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    logging.basicConfig(handlers=[LogHandler()])
    logging.getLogger("sentinel").setLevel(logging.INFO)
    try:
        build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="sentinel")
    except (SentinelError, OSError) as error:
        say(f"Error: {error}", "red")
        sys.exit(1)
