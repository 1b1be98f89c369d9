"""`sentinel trust`"""

from pathlib import Path
from typing import Annotated

import typer

from sentinel.cli.terminal import say

app = typer.Typer()


@app.command()
def trust(
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the trust back.")] = False,
) -> None:
    """Let this folder's sentinel.toml apply without being named, until it changes. Read it first."""
    from sentinel.host.settings import file

    path = Path.cwd() / file.NAME
    if revoke:
        file.distrust(path)
        say(f"{path} is not trusted.")
    else:
        names = file.setting_names(file.trust(path))
        say(f"Trusted {path}, until it changes. It sets {', '.join(names) or 'nothing'}.")
