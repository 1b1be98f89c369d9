import json
import shutil
from datetime import datetime

import pytest

from sentinel import Status
from sentinel.store.nodes import Node
from sentinel.store.store import MAX_NODES, Store, store_path
from tests.settings import write_settings

needs_ip = pytest.mark.skipif(not shutil.which("ip"), reason="blocking an address needs iproute2")


@needs_ip
def test_operator_blocks_allows_and_releases_and_the_trail_tells_it(cli):
    def listed():
        return {row["node"]: row for row in json.loads(cli("nodes", "list", "--json").stdout)}

    cli("nodes", "block", "2001:DB8:0:0::5/64", "--for", "2h", "--reason", "\x1b[2J'; DROP TABLE nodes")
    cli("nodes", "block", "obs:3")
    row = listed()["2001:db8::/64"]
    assert (datetime.fromisoformat(row["expires_at"]) - datetime.fromisoformat(row["since"])).seconds == 7200
    assert "Released 2001:db8::/64" in cli("nodes", "allow", "2001:db8::7").stdout
    assert "allow list" in cli("nodes", "block", "2001:db8::7", code=1).stderr
    cli("nodes", "release", "obs:3")
    assert {name: row["status"] for name, row in listed().items()} == {"2001:db8::7": "Allowed"}
    cli("nodes", "allow", "--remove", "2001:db8::7")
    assert listed() == {}
    trail = cli("nodes", "history").stdout
    assert "DROP TABLE" in trail
    assert "\x1b" not in trail


@needs_ip
@pytest.mark.parametrize(
    ("node", "why"),
    [
        ("127.0.0.1", "loopback"),
        ("0.0.0.0/0", "is a range"),
        ("obs:", "not a node"),
        ("osb:3", "or obs:NAME"),
    ],
)
def test_special_or_mistyped_address_is_refused(cli, node, why):
    assert why in cli("nodes", "block", node, code=1).stderr


def test_full_store_is_listed_a_line_for_each_node_with_blocks_first(cli):
    with Store(store_path(None)) as store, store.transaction():
        for number in range(1, MAX_NODES):
            store.put(
                Node(f"2001:db8::{number:x}", Status.SUSPICIOUS, number, "suspicious scan: " + "x" * 150)
            )
        store.put(Node("obs:3", Status.BLOCKED))
    lines = cli("nodes", "list").stdout.splitlines()
    assert len(lines) == 1 + MAX_NODES
    assert lines[1].split()[:2] == ["obs:3", "Blocked"]


def test_a_stored_node_can_be_released_after_its_plugin_has_gone(cli):
    cli("nodes", "block", "OBS: 3")
    write_settings("plugins.disabled = ['obs']")
    assert cli("nodes", "release", "obs:3").stdout == "Released obs:3.\n"
