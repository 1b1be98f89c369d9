import json
import os
import sys
from pathlib import Path

from sentinel.testing.demo import demo_capture
from tests.settings import write_settings

ACTIONS = """
from sentinel import Notifier, hookimpl

class Raising(Notifier):
    name = "raising"
    def on_incident(self, incident):
        raise RuntimeError("the pager is down")

@hookimpl
def sentinel_notifiers():
    return [Raising]
"""


def test_a_broken_plugin_is_named_and_skipped_and_a_raising_action_stops_no_other(cli, tmp_path):
    Path("site/faulty-1.dist-info").mkdir(parents=True)
    Path("site/faulty-1.dist-info/METADATA").write_text("Name: faulty\nVersion: 1\n")
    Path("site/faulty-1.dist-info/entry_points.txt").write_text(
        "[sentinel]\nbroken = broken\npager = pager\n"
    )
    Path("site/broken.py").write_text("import a_library_that_is_gone")
    Path("site/pager.py").write_text(ACTIONS)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), *sys.path])}

    done = cli("analyze", demo_capture().write("in.pcap"), "--eve", "eve.json", "--json", env=environment)
    assert 'The plugin "broken" was skipped' in done.stderr and "a_library_that_is_gone" in done.stderr
    assert '"raising" failed' in done.stderr and "the pager is down" in done.stderr
    alerted = {json.loads(line)["sentinel"]["incident"] for line in Path("eve.json").read_text().splitlines()}
    assert alerted == {incident["id"] for incident in json.loads(done.stdout)["incidents"]} != set()

    write_settings("plugins.disabled = ['pager']")
    states = {
        row["plugin"]: row["state"] for row in json.loads(cli("plugins", "--json", env=environment).stdout)
    }
    assert states["broken"].startswith("failed: ModuleNotFoundError")
    assert (states["pager"], states["kdd"]) == ("disabled", "loaded")
