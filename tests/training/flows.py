"""Generated rows and a learner, for the tests of learning."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sentinel import Learner
from sentinel.testing import Capture


def flows(count=300, seed=0, classes=("normal", "scan", "flood")):
    """`ports` tells a scan and `rate` a flood; the other features are noise."""
    rng = np.random.default_rng(seed)
    label = np.array(classes)[np.arange(count) % len(classes)]
    return pd.DataFrame(
        {
            "ports": rng.integers(1, 4, count) + (label == "scan") * rng.integers(200, 900, count),
            "rate": rng.random(count) * 5 + (label == "flood") * 2000,
            "size": np.where(rng.random(count) < 0.1, np.nan, rng.integers(40, 1500, count)),
            "proto": rng.choice(["tcp", "udp", "icmp"], count),
            "label": label,
        }
    )


def few(rows, count=30):
    return rows.assign(label=rows["label"].where(rows.index < count))


@dataclass
class Supervised(Learner):
    """Any classifier, on rows that all have labels."""

    name = "supervised"
    classifier: Any = None

    def build(self, training):
        from sklearn.base import clone

        return clone(self.classifier)


def office(path="office.pcap"):
    """Forty web requests, and 10.0.0.66 trying 150 ports."""
    capture = Capture(start=1_700_000_000)
    for i in range(40):
        web = capture.tcp(f"10.0.0.{i % 8 + 1}", "192.0.2.80", 443, at=i)
        web.handshake().send(200 + i).reply(3000 + 50 * i).close()
    for port in range(1, 151):
        capture.tcp("10.0.0.66", "192.0.2.9", port, at=10 + port / 100).refused()
    return capture.write(path)
