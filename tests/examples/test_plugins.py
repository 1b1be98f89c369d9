"""The example plugins, installed by pip and run through the command line."""

import json
import random
import string
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

from lab.hosts import wait_until
from lab.sentinels import Sentinel
from sentinel import Model, SentinelError, testing
from sentinel.testing import Capture
from tests.commands import run
from tests.installing import installed
from tests.settings import write_settings

EXAMPLES = Path(__file__).parents[2] / "examples/plugins"
RESOLVER, THIEF = "192.0.2.53", "192.0.2.66"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    return target, installed(target, *EXAMPLES.iterdir())["PYTHONPATH"]


@pytest.fixture(autouse=True)
def on_path(site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", site[1])
    monkeypatch.syspath_prepend(site[0])


def lookups(path, seed, thief):
    """Names of one length, so that nothing but their letters tells the tunnel from the rest."""
    capture, chance = Capture(), random.Random(seed)
    for number in range(300):
        client = thief if number % 6 == 0 else f"192.0.2.{100 + number % 6}"
        letters = string.ascii_lowercase + string.digits if client == thief else "aeist"
        name = "".join(chance.choices(letters, k=30)).encode()
        query = bytes(12) + b"\x1e" + name + b"\7example\0\0\1\0\1"
        capture.udp(client, RESOLVER, 53, at=number / 5, sport=chance.randrange(1024, 65000)).send(
            query
        ).reply(90)
    return capture.write(path)


def test_every_example_loads_and_is_short(cli):
    states = {row["plugin"]: row["state"] for row in json.loads(cli("plugins", "--json").stdout)}
    assert {states[name] for name in ("dns", "semi_supervised", "indicators", "block_list")} == {"loaded"}
    assert max(len(path.read_text().splitlines()) for path in EXAMPLES.glob("*/*.py")) <= 55


def test_the_new_feature_reaches_a_trained_model_and_its_reasons():
    Path("labels.csv").write_text(f"src_ip,label\n{THIEF},tunnel\n192.0.2.101,normal\n192.0.2.102,normal\n")
    training = lookups("monday.pcap", 1, THIEF)
    run(
        "train",
        training,
        "--labels",
        "labels.csv",
        "--verdict",
        "tunnel=malicious",
        "--no-baseline",
        "-o",
        "dns.model",
    )
    later = lookups("tuesday.pcap", 2, "192.0.2.77")
    (incident,) = json.loads(run("analyze", later, "--model", "dns.model", "--json").stdout)["incidents"]
    assert (incident["label"], incident["node"]) == ("tunnel", "192.0.2.77")
    assert incident["verdict"] == "malicious" and incident["connections"] >= 45
    assert "dns_entropy" in incident["reasons"][1]
    assert incident["context"]["dns_name"].endswith(".example")
    write_settings("plugins.disabled = ['dns']")
    assert "dns_entropy" in run("analyze", later, "--model", "dns.model", code=1).stderr


def test_the_learner_trains_a_model_that_is_tied_to_no_library():
    sizes = [10 + number % 7 if number % 2 else 9000 + number for number in range(200)]
    labels = [
        ("normal" if size < 100 else "attack") if number < 10 else "" for number, size in enumerate(sizes)
    ]
    pd.DataFrame({"size": sizes, "label": labels}).to_csv("rows.csv", index=False)
    run("train", "rows.csv", "--learner", "semi_supervised", "-o", "spread.model")
    model = Model.load("spread.model")
    assert model.predict(pd.DataFrame({"size": [12, 9100]}))["predicted"].tolist() == ["normal", "attack"]
    assert sum(use.pseudo_labels for use in model.manifest.classes) > 0
    assert not model.manifest.libraries


def test_a_listed_address_is_an_incident_and_a_silent_one_is_not_accused():
    Path("bad.txt").write_text("\ufeff# from a feed\r\n203.0.113.0/28 ; botnet\r\n\r\n2001:DB8:BAD::/48\r\n")
    write_settings("indicators.path = 'bad.txt'")
    capture = Capture()
    for client in "203.0.113.9", "203.0.113.99":
        capture.tcp(client, "192.0.2.1", 80).handshake().send(100).reply(100).close()
    capture.tcp("2001:db8::5", "2001:db8:bad::1", 443).syn()
    found = json.loads(run("analyze", capture.write("in.pcap"), "--json").stdout)["incidents"]
    assert [(item["src_ip"], item["verdict"], item["verified"]) for item in found] == [
        ("203.0.113.9", "malicious", True),
        ("2001:db8::5", "suspicious", False),
    ]
    assert found[0]["reasons"][1] == "203.0.113.9 is listed in bad.txt as 203.0.113.0/28"


def test_a_bad_line_in_the_indicators_is_named():
    Path("bad.txt").write_text("203.0.113.9\nevil.example\n")
    with pytest.raises(SentinelError, match=r"bad\.txt.*evil\.example"):
        import_module("sentinel_indicators").Indicators(Path("bad.txt"))


def test_the_block_list_follows_watch(lab, site, tmp_path):
    path = tmp_path / "blocked.txt"
    settings = f"plugins.disabled = ['nftables']\nblock_list.path = '{path}'"
    prefix = "env", f"PYTHONPATH={site[1]}"
    watch = Sentinel(lab.host("server"), "eth0", "--block", settings=settings, prefix=prefix)
    watch.nodes("block", "203.0.113.9")
    wait_until(lambda: path.read_text() == "203.0.113.9\n", "the block")
    watch.stop()
    assert path.read_text() == ""


def test_the_examples_keep_the_contracts():
    dns = import_module("sentinel_dns_entropy").Dns
    assert "www.example.org" in set(testing.check_extractor(dns)["dns_name"])
    for estimator in "LabelSpreading", "LabelPropagation", "SelfTrainingClassifier":
        testing.check_learner(import_module("sentinel_semi_supervised").SemiSupervised, estimator=estimator)
    Path("bad.txt").write_text("198.51.100.7")
    assert testing.check_detector(import_module("sentinel_indicators").Indicators, path="bad.txt")
    path = Path("blocked.txt")
    block_list = import_module("sentinel_block_list").BlockList
    testing.check_enforcer(block_list, lambda: set(path.read_text().split()), path=path)
