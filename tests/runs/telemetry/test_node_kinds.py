import pandas as pd
import pytest

import sentinel
from sentinel import ClosedLoop, Column, Extractor, SentinelError
from sentinel.testing import host_with

NAMES = "node", "period", "drop_rate"


def layout(**members):
    class Ports(Extractor):
        name, source = "ports", "table"
        columns = tuple(
            Column(name, "A test", role="feature" if "_" in name else "context") for name in NAMES
        )

        def accepts(self, columns):
            return "port" in columns

        def extract(self, rows, payload):
            return rows.rename(columns={"port": "node"})[list(NAMES)]

    return type("Ports", (Ports,), members)


def trained(host):
    rows = [(f"p{bad}", n, bad + n / 500, ("normal", "attack")[bad]) for n in range(40) for bad in (0, 1)]
    table = pd.DataFrame(rows, columns=["port", "period", "drop_rate", "label"])
    return table, sentinel.train(table, host=host, learner="st", baseline=False)


@pytest.mark.parametrize(("members", "node"), [({"node_kind": "switch"}, "switch:p1"), ({}, "obs:p1")])
def test_a_plugins_telemetry_names_its_own_kind_of_node_or_joins_the_bundled_one(members, node):
    host, told = host_with(layout(**members)), []
    table, model = trained(host)
    with ClosedLoop(model, host, told.append) as loop:
        assert loop.decide(table[:2]) == {"p0": "Trusted", "p1": "Blocked"}
    assert {incident.node for incident in told} == {node}


def test_a_model_of_one_kind_of_node_bars_none_of_another(examples):
    host = host_with(layout(node_kind="switch"))
    with (
        ClosedLoop(trained(host)[1], host) as loop,
        pytest.raises(SentinelError, match="these are obs nodes"),
    ):
        loop.decide(examples[:1])
