"""Finds the settings file, and decides whether one that merely lies in the working folder may apply."""

import functools
import hashlib
import logging
import os
import tomllib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from sentinel.core.errors import SentinelError
from sentinel.core.files import atomic_output, real

log = logging.getLogger(__name__)

NAME = "sentinel.toml"
HARMLESS = {"network.home"}
"""All that an untrusted file may set. Nearly any other setting can write, send, load code or hide an attack,
and nothing is known of a plugin's."""


@dataclass(frozen=True)
class SettingsFile:
    paths: tuple[Path, ...] = ()
    values: dict[str, Any] = field(default_factory=dict)

    def announce(self) -> None:
        for path in self.paths:
            if path != Path(os.devnull):
                _announce(path.absolute())


@functools.cache  # a run may make several hosts
def _announce(path: Path) -> None:
    log.info("Using the settings in %s.", path)


def read_settings(config: Path | None = None) -> SettingsFile:
    """The file that is named; or else the working folder's, the user's or the machine's."""
    if named := config or os.environ.get("SENTINEL_CONFIG"):
        return SettingsFile((Path(named),), _read(Path(named))[0])
    folders = platformdirs.user_config_path("sentinel"), Path("/etc/sentinel")
    if not os.access(NAME, os.R_OK) or not Path(NAME).is_file():
        return _first_in(*folders)
    if Path.cwd() in map(real, folders):
        return _first_in(Path.cwd())
    path = Path.cwd() / NAME
    values, digest = _read(path)
    with suppress(OSError):
        if _record(path).read_bytes() == digest:
            return SettingsFile((path,), values)
    _refuse_strangers(path)
    if risky := [name for name in setting_names(values) if name not in HARMLESS]:
        state = "has changed since you trusted it" if os.access(_record(path), os.F_OK) else "is not trusted"
        raise SentinelError(
            f"{path} {state}, and sets {', '.join(risky)}. Settings can write files, send alerts elsewhere "
            "and hide attacks, so read it first. To use it, run `sentinel trust` or name it with --config. "
            f"To go without it, name another file or {os.devnull}."
        )
    # Taking the place of the user's own file would turn off their notifiers and allow lists.
    usual = _first_in(*folders)
    sections = {
        name: own | section
        for name, section in values.items()
        if isinstance(section, dict) and isinstance(own := usual.values.get(name, {}), dict)
    }
    return SettingsFile((*usual.paths, path), usual.values | sections)


def trust(path: Path) -> dict[str, Any]:
    """Let this file apply unnamed for as long as it keeps its place and content. Returns its settings."""
    values, digest = _read(path)
    _record(path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_output(_record(path)) as scratch:
        scratch.write_bytes(digest)
    return values


def distrust(path: Path) -> None:
    _record(path).unlink(missing_ok=True)


def setting_names(values: dict[str, Any]) -> list[str]:
    return [
        name
        for section, keys in values.items()
        for name in ([f"{section}.{key}" for key in keys] if isinstance(keys, dict) else [section])
    ]


def _record(path: Path) -> Path:
    """Trust is tied to the folder too, since a relative path in the file leads elsewhere from another."""
    place = hashlib.sha256(os.fsencode(real(path.parent) / path.name)).hexdigest()
    return platformdirs.user_state_path("sentinel") / "trusted" / place


def _read(path: Path) -> tuple[dict[str, Any], bytes]:
    """The settings, and the digest of the very bytes that they came from."""
    try:
        data = path.read_bytes()
        return tomllib.loads(data.decode("utf-8-sig")), f"sha256:{hashlib.sha256(data).hexdigest()}".encode()
    except (OSError, ValueError, RecursionError) as error:
        raise SentinelError(f"Cannot read the settings in {path}: {error}") from error


def _first_in(*folders: Path) -> SettingsFile:
    for folder in folders:
        if os.access(path := folder / NAME, os.R_OK):
            _refuse_strangers(path)
            return SettingsFile((path,), _read(path)[0])
    return SettingsFile()


def _refuse_strangers(path: Path) -> None:
    if os.name == "posix" and path.stat().st_uid not in (0, os.geteuid(), int(os.getenv("SUDO_UID", 0))):
        raise SentinelError(f"{path} belongs to another user. To use it, name it with --config.")
