import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from sentinel import SentinelError
from sentinel.cli.scaffold import create_plugin
from tests.installing import installed

KINDS = "source", "extractor", "learner", "detector", "action", "enforcer"


@pytest.mark.parametrize("kind", ["detector", "source"])
def test_three_commands_lead_from_nothing_to_a_listed_plugin(cli, tmp_path, kind):
    install, listing = cli("plugins", "new", "My-Feed", "--kind", kind).stdout.splitlines()
    assert shlex.split(install) == [sys.executable, "-m", "pip", "install", "-e", "./My-Feed[test]"]
    environment = os.environ | installed(tmp_path / "site", shlex.split(install)[-1])
    listed = json.loads(cli(*listing.split()[1:], "--json", env=environment).stdout)
    assert listed[-1] == {
        "plugin": "my_feed",
        "from": "sentinel-my-feed 0.1.0",
        "state": "loaded",
        "brings": [f"{kind} my_feed"],
    }


def test_a_new_plugin_of_each_kind_passes_its_own_tests():
    for kind in KINDS:
        create_plugin(Path(f"new-{kind}"), kind)
    folders = [f"new-{kind}" for kind in KINDS]
    # One run for all, to import the libraries once
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-o",
        f"pythonpath={' '.join(map(os.path.abspath, folders))}",
    ]
    done = subprocess.run([*command, *folders], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and "9 passed" in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("3d", "cannot name"),
        ("a b", "cannot name"),
        ("é", "cannot name"),
        ("eve", "taken"),
        ("policy", "taken"),
        ("sentinel-kdd", "taken"),
        ("ids", "taken"),
    ],
)
def test_a_name_that_would_not_load_is_refused_before_anything_is_written(name, cause):
    with pytest.raises(SentinelError, match=cause):
        create_plugin(Path(name), "action")
    assert not Path(name).exists()


def test_an_existing_folder_is_left_alone():
    Path("mine").mkdir()
    Path("mine/README.md").write_text("my work")
    with pytest.raises(SentinelError, match="already exists"):
        create_plugin(Path("mine"), "action")
    assert Path("mine/README.md").read_text() == "my work"
