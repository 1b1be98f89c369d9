import numpy as np
import pandas as pd
import pytest

from sentinel import Host
from sentinel.testing import Capture
from sentinel.training.training import train
from tests.traffic import snapshot_batches


@pytest.fixture(scope="session")
def rows(tmp_path_factory):
    """Scored snapshots of clients in 10.0.1.0/24 and of a scan from 10.0.2.1."""
    capture = Capture()
    for n in range(150):
        link = capture.tcp(f"10.0.1.{1 + n % 40}", "10.0.0.1", 80, at=n / 3)
        link.handshake().send(100 + n).reply(500 + 7 * n).close()
        capture.tcp("10.0.2.1", "10.0.0.1", 1000 + n, at=n / 50).refused()
    path = capture.write(tmp_path_factory.mktemp("rows") / "day.pcap")
    found = pd.concat(snapshot_batches([path], Host()), ignore_index=True)
    return found.assign(predicted="normal", confidence=1.0, novel=False)


@pytest.fixture(scope="session")
def quick_model(rows):
    """A model that calls the scanner's rows and the clients' by these names. It retrains quickly too."""

    def make(scanner, clients):
        named = rows.assign(label=np.where(rows["src_ip"] == "10.0.2.1", scanner, clients))
        settings = {"base": "decision-tree", "rounds": 1}
        return train(named, learner="st", settings=settings, seeds=False, baseline=False, novelty_budget=0)

    return make
