"""Installing plugin packages for real, into a scratch folder and without a network."""

import os
import subprocess
import sys


def installed(target, *packages):
    """The environment in which sentinel finds the packages."""
    offline = "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"
    command = [sys.executable, "-m", "pip", "install", "--quiet", *offline, "--target", target, *packages]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(target), os.environ.get("PYTHONPATH")]))}
