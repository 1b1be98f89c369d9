import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["lab.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

DATA = os.environ.get("SENTINEL_DATA") and Path(os.environ["SENTINEL_DATA"]).resolve()


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Keep every test away from the developer's settings and node store."""
    monkeypatch.chdir(tmp_path)
    for name in "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME":
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    for name in [name for name in os.environ if name.startswith("SENTINEL_") and name != "SENTINEL_DATA"]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def public():
    """The folder of public data, with `captures/` and `data/` in it."""
    if not DATA:
        pytest.skip("set SENTINEL_DATA to the folder of public captures and tables")
    return DATA


@pytest.fixture(scope="session")
def cli():
    """Run `sentinel` as a user does, and check its exit code and that it shows no traceback."""

    def run(*words, code=0, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        command = [sys.executable, "-m", "sentinel", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    return run
