"""Assembles the commands, and turns errors into messages."""

import argparse
import atexit
import gc
import logging
import os
import pkgutil
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from sentinel.cli import commands
from sentinel.cli.terminal import LogHandler, say
from sentinel.core.errors import SentinelError


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sentinel {version('sentinel-ids')}")
        raise typer.Exit


def _options(
    config: Annotated[
        Path | None,
        typer.Option(help="Settings file. Default: a trusted sentinel.toml here, or your usual one."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Network intrusion detection that learns from very few labels. Start with: sentinel demo"""
    if config:
        # Through the environment, plugins' commands and child processes get the same file.
        os.environ["SENTINEL_CONFIG"] = str(config)


def build_app(wanted: str | None = None, config: Path | None = None) -> typer.Typer:
    """The application. If `wanted` is a built-in command, no other is loaded."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, callback=_options)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted in names else names:
        app.add_typer(import_module(f"{commands.__name__}.{name}").app)
    if wanted not in names:
        for command in _plugin_commands(wanted, config):
            if command.__name__ not in names:
                app.command()(command)
    return app


def _plugin_commands(wanted: str | None, config: Path | None) -> list[Callable[..., None]]:
    """Those of the plugins that the settings leave on. A disabled plugin is not even imported."""
    from sentinel.host.registry import Registry
    from sentinel.host.settings import disabled_plugins, read_settings

    try:
        file = read_settings(config)
        disabled = disabled_plugins(file.values, {})
    except SentinelError as error:
        if wanted:
            raise
        say(f"Plugins' commands are left out: {error}", "yellow")  # --help must still work
        return []
    found = [command for command in Registry(disabled).commands if command.__name__ not in disabled]
    if wanted:
        file.announce()
        if disabled and wanted not in (command.__name__ for command in found):
            say(f"plugins.disabled turns off {', '.join(disabled)}, commands included.", "yellow")
    return found


def _command_and_config(words: list[str]) -> tuple[str | None, Path | None]:
    """Which commands exist depends on these two, so they are read before the rest."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config", nargs="?", type=Path)
    parser.add_argument("rest", nargs=argparse.REMAINDER)
    given = parser.parse_known_args(words)[0]
    return next(iter(given.rest), None), given.config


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
        build_app(*_command_and_config(sys.argv[1:]))(prog_name="sentinel")
    except (SentinelError, OSError) as error:
        say(f"Error: {error}", "red")
        sys.exit(1)
