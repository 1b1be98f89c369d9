import pytest

import sentinel
from benchmarks.obs import outcome, scenarios, trained
from sentinel_obs.simulator.run import run
from sentinel_obs.simulator.scenario import Scenario


@pytest.fixture(scope="module")
def model():
    return trained(seed=11)


def test_each_kind_of_node_behaves_as_it_is_labelled():
    rows = run(Scenario(periods=4, flooders=(3,), greedy=(5,), strength=2, attack_at=3)).telemetry
    flood, greedy, honest = (rows[rows["label"] == name] for name in ("malicious", "suspicious", "trusted"))
    assert flood[["node", "period"]].to_numpy().tolist() == [[3, 3], [3, 4]]
    assert (flood["reserved_bytes"] - flood["sent_bytes"] > flood["contract_bytes"]).all()
    assert (greedy["node"] == 5).all()
    assert (greedy["sent_bytes"] > greedy["contract_bytes"]).all()
    assert (honest["sent_bytes"] < 1.1 * honest["contract_bytes"]).all()
    assert (honest["bursts"] > 0.9 * honest["headers"]).all()


def test_a_flood_changes_what_honest_nodes_lose_and_not_what_they_send():
    calm, flooded = (run(Scenario(periods=2, flooders=(3,), strength=n, attack_at=1)) for n in (0, 8))
    assert flooded.honest_loss() > 1.5 * calm.honest_loss()
    assert flooded.telemetry["sent_bytes"].equals(calm.telemetry["sent_bytes"])


@pytest.mark.parametrize(
    "scenario", list(scenarios(seed=11, count=5, periods=6)), ids=lambda item: f"load {item.load}"
)
def test_thirty_labels_stop_every_flooder_and_bar_no_honest_node(model, scenario):
    result = outcome(scenario, model, sentinel.Host())
    assert result.passed, result
    assert (result.honest_held, result.greedy_blocked) == (0, 0)
