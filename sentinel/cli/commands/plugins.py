"""`sentinel plugins`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sentinel.cli.options import AsJson
from sentinel.cli.terminal import print_json, say
from sentinel.core.console import console, table

app = typer.Typer()
plugins = typer.Typer()
app.add_typer(plugins, name="plugins")


@plugins.callback(invoke_without_command=True)
def list_plugins(context: typer.Context, as_json: AsJson = False) -> None:
    """List the plugins that are loaded and those that failed."""
    if context.invoked_subcommand:
        return
    from sentinel.host.contracts import Learner
    from sentinel.host.hooks import KINDS
    from sentinel.host.host import Host

    host = Host()
    # Only for the eye: programs match the JSON's entries.
    default = None if as_json else next((n for n, k in host.classes(Learner).items() if k.is_default), None)
    rows = [
        {
            "plugin": plugin.name,
            "from": plugin.distribution,
            "state": plugin.state,
            "brings": (
                *(
                    f"{kind.__name__.lower()} {component.name}" + " (default)" * (component.name == default)
                    for component in plugin.components
                    for kind in KINDS.values()
                    if issubclass(component, kind)
                ),
                *(f"command {command.__name__}" for command in plugin.commands),
            ),
        }
        for plugin in host.plugins
    ]
    if as_json:
        print_json(rows)
    else:
        console().print(table(["Plugin", "From", "State", "Brings"], [list(row.values()) for row in rows]))


@plugins.command()
def new(
    name: Annotated[Path, typer.Argument(help="The plugin's name, which is also its new folder.")],
    kind: Annotated[
        Literal["source", "extractor", "learner", "detector", "action", "enforcer"],
        typer.Option(
            case_sensitive=False, help="A source reads logs, an action notifies, and an enforcer blocks."
        ),
    ] = "extractor",
) -> None:
    """Write an installable plugin package, with tests that pass."""
    from sentinel.cli.scaffold import create_plugin, install_command

    create_plugin(name, kind)
    say(f"Wrote the {kind} and its tests to {name}. Install it, and see it loaded:")
    print(f"{install_command(name)}\nsentinel plugins")
