"""Five real SSH clients behind one function."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from lab.hosts import Host
from lab.servers import USER

CLIENTS = "openssh", "paramiko", "libssh", "go", "dropbear"
PROGRAMS = "ssh", "dbclient", "dropbearconvert", "go"
Method = Literal["password", "keyboard-interactive", "publickey"]

_RAN = 42
_SOURCES = Path(__file__).with_name("programs")
_ASK_PASSWORD = '#!/bin/sh\nhead -n 1 "$0.answers"\nsed -i 1d "$0.answers"\n'


def attempt(
    host: Host,
    client: str,
    address: str,
    port: int,
    secrets: Sequence[str | Path],
    *,
    method: Method = "password",
    pause: float = 0,
    user: str = USER,
    command: str | None = None,
) -> bool:
    """Whether one session gets in, trying the passwords or key files in turn.

    It then waits for `pause` seconds and runs a command. The libraries hang up at once if there is no pause.
    Dropbear takes only one password, and no prompts.
    """
    host.lab.require_assigned([address])
    plain = address, port, user, method, pause, *secrets
    remote = "-p", port, f"{user}@{address}", f"{command or f'sleep {pause}'}; exit {_RAN}"
    keys = [Path(secret) for secret in secrets if method == "publickey"]
    words: Sequence[object]
    if client == "openssh":
        words = *_openssh(host, method, secrets), *(f"-i{key}" for key in keys), *remote
    elif client == "dropbear":
        identities = [word for key in keys for word in ("-i", _dropbear_key(host, key))]
        password = [] if keys else [f"DROPBEAR_PASSWORD={secrets[0]}"]
        words = "env", *password, "dbclient", "-y", "-y", *identities, *remote
    elif client == "go":
        words = _go_client(host), *plain
    else:
        words = "/usr/bin/python3", "-I", _SOURCES / "login.py", client, *plain
    # Dropbear ends with 0 also when it is turned away.
    return host.run(*words, check=False).returncode == (_RAN if client in ("openssh", "dropbear") else 0)


def _openssh(host: Host, method: Method, secrets: Sequence[str | Path]) -> list[str]:
    ask = host.folder / "ask"
    if not ask.exists():
        ask.write_text(_ASK_PASSWORD)
        ask.chmod(0o700)
    ask.with_suffix(".answers").write_text("".join(f"{secret}\n" for secret in secrets))
    options = (
        *(
            "StrictHostKeyChecking=no",
            "UserKnownHostsFile=/dev/null",
            "ConnectTimeout=10",
            "IdentitiesOnly=yes",
        ),
        *(f"PreferredAuthentications={method}", f"NumberOfPasswordPrompts={min(len(secrets), 3)}"),
    )
    environment = f"SSH_ASKPASS={ask}", "SSH_ASKPASS_REQUIRE=force"
    return ["env", *environment, "ssh", "-F", "none", *(f"-o{option}" for option in options)]


def _dropbear_key(host: Host, key: Path) -> Path:
    converted = host.folder / f"{key.name}.dropbear"
    if not converted.exists():
        host.run("dropbearconvert", "openssh", "dropbear", key, converted)
    return converted


def _go_client(host: Host) -> Path:
    """Built from Debian's copy of the library, with no download."""
    program = host.lab.folder / "go-login"
    if not program.exists():
        offline = {**os.environ, "GO111MODULE": "off", "GOPATH": "/usr/share/gocode", "CGO_ENABLED": "0"}
        subprocess.run(["go", "build", "-o", program, _SOURCES / "login.go"], env=offline, check=True)
    return program
