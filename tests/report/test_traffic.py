import numpy as np
import pandas as pd
import pytest

from sentinel.report import traffic as module
from sentinel.report.traffic import Traffic


def random_rows(seed, hosts, seconds, count=3000):
    chance = np.random.default_rng(seed)
    numbers = {
        name: chance.integers(1, 5, count) for name in ("src_port", "dst_port", "orig_bytes", "resp_bytes")
    }
    return pd.DataFrame(
        {
            **numbers,
            "event": chance.choice(["start", "end"], count),
            "ts": 1.7e9 + chance.uniform(0, seconds, count),
            "sender_ip": np.where(chance.random(count) < 0.2, 0, chance.integers(hosts, size=count)).astype(
                str
            ),
            "receiver_ip": chance.integers(3, size=count).astype(str),
            "predicted": pd.Categorical(chance.choice(["normal", "scan"], count)),
            "reversed": chance.random(count) < 0.1,
            "protocol": 6,
            "elapsed": 1.0,
        }
    )


def gathered(rows, monkeypatch, **options):
    monkeypatch.setattr(module, "_WAITING", 200)
    traffic = Traffic(**options)
    for at in range(0, len(rows), 170):
        traffic(rows.iloc[at : at + 170])
    return traffic, traffic.tables(), rows.query("event == 'end'")


@pytest.mark.parametrize("seed", range(3))
def test_sums_in_batches_are_those_of_the_whole(seed, monkeypatch):
    traffic, tables, ends = gathered(random_rows(seed, 20, 50), monkeypatch)
    sent = tables["sent"].groupby("sender")
    assert sent["connections"].sum().to_dict() == ends["sender_ip"].value_counts().to_dict()
    assert sent["first"].min().to_dict() == ends.groupby("sender_ip")["ts"].min().to_dict()
    ports = ends["dst_port"].mask(ends["reversed"], ends["src_port"]).value_counts().to_dict()
    assert tables["offered"].groupby("port")["connections"].sum().to_dict() == ports
    assert not traffic.pruned


def test_past_the_cap_the_busiest_hosts_and_the_whole_timeline_remain(monkeypatch):
    traffic, tables, ends = gathered(random_rows(0, 10**6, 10**6), monkeypatch, cap=50)
    assert traffic.pruned and max(map(len, tables.values())) <= 50
    assert tables["sent"].query("sender == '0'")["connections"].sum() == (ends["sender_ip"] == "0").sum()
    assert tables["moments"]["connections"].sum() == len(ends) and traffic.resolution == 86400
