"""`sentinel plugins new`: an installable package with one component and its tests."""

import re
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from sentinel.core.errors import SentinelError
from sentinel.host.hookspecs import API_VERSION
from sentinel.host.registry import RESERVED, Registry

_NAME = re.compile(r"(?:sentinel[-_])?([a-z][a-z0-9]*(?:[-_][a-z0-9]+)*)", re.IGNORECASE | re.ASCII)


def create_plugin(folder: Path, kind: str) -> None:
    """Write the package into a new folder, after which the plugin is named."""
    if not (match := _NAME.fullmatch(folder.name)):
        raise SentinelError(
            f'"{folder.name}" cannot name a plugin. Start with a letter, and use letters, digits and hyphens.'
        )
    if folder.exists():
        raise SentinelError(f"{folder} already exists. Choose another name, or move it away.")
    # Underscores, since the name is also part of environment variables and of the import name.
    name = match[1].lower().replace("-", "_")
    plugins = Registry().plugins
    # sentinel-ids and SENTINEL_CONFIG are in use too.
    taken = {*RESERVED, "ids", "config", *(plugin.name for plugin in plugins)}
    taken.update(component.name for plugin in plugins for component in plugin.components)
    if name in taken:
        raise SentinelError(f'The name "{name}" is taken: see `sentinel plugins`. Choose another.')
    templates = Environment(
        loader=PackageLoader(__name__), undefined=StrictUndefined, keep_trailing_newline=True
    )
    values = {
        "name": name,
        "kind": kind,
        "package": f"sentinel_{name}",
        "cls": name.title().replace("_", "") + kind.title(),
        "api": API_VERSION,
    }
    files = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"sentinel_{name}/__init__.py": f"{kind}/plugin.py",
        f"tests/test_{name}.py": f"{kind}/test.py",
    }
    if kind == "source":
        files["tests/sample.log"] = "source/sample.log"
    for path, template in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(templates.get_template(f"{template}.jinja").render(values), "utf-8")
    (folder / f"sentinel_{name}/py.typed").touch()


def install_command(folder: Path) -> str:
    """The command that installs into sentinel's own environment, which under uv or pipx has no pip."""
    pip = [sys.executable, "-m", "pip", "install"]
    uv = ["uv", "pip", "install", "--python", sys.executable]
    pipx = ["pipx", "runpip", "sentinel-ids", "install"]
    words = pip if find_spec("pip") else pipx if Path(sys.prefix, "pipx_metadata.json").exists() else uv
    return shlex.join([*words, "-e", f"{folder if folder.is_absolute() else f'./{folder}'}[test]"])
