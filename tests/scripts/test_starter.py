import random

import pandas as pd

from scripts.starter import lab_attacks
from scripts.starter.examples import examples, made_up
from scripts.starter.model import score, write_starter
from scripts.starter.stage import Scenario, record
from sentinel import Host
from sentinel.model import starter
from sentinel.model.model import Model


def test_a_recorded_scan_is_labelled_in_every_view_and_its_victim_is_not(lab, tmp_path):
    (recording,) = record([Scenario("scan", "syn", lab_attacks.SCANS["syn"])], tmp_path)
    rows = examples(recording, Host(), tmp_path, random.Random(0), 6)
    attack = rows[rows["label"] == "scan"]
    assert set(rows["view"]) - set(attack["view"]) == {"inbound only"}
    assert attack["view"].nunique() == 5


def test_the_model_and_its_seeds_are_rebuilt_from_scenes(tmp_path, monkeypatch):
    monkeypatch.setattr(starter, "MODEL", tmp_path / "rebuilt.model")
    monkeypatch.setattr(starter, "SEEDS", tmp_path / "seeds.parquet")
    host, chance = Host(), random.Random(0)
    rows = pd.concat(
        [examples(scene, host, tmp_path, chance, 1) for scene in made_up(tmp_path, 0, 1)], ignore_index=True
    )
    write_starter(rows.assign(made_up=True), host)
    table = score(Model.load(starter.MODEL), rows)
    assert all(table.loc[label, label] > 0.9 * table.loc[label].sum() for label in table.index)
    assert set(pd.read_parquet(starter.SEEDS)["label"]) == set(table.index)
