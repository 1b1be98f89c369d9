import io
import os
import subprocess
import sys
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import FunctionTransformer

from sentinel import SentinelError
from sentinel.model import archive, opaque
from sentinel.model.explanation import contributions
from sentinel.model.model import Model
from sentinel.training.evaluation import evaluate
from sentinel.training.training import train
from tests.training.flows import Supervised, flows

FIXTURES = Path(__file__).with_name("fixtures")
FOREST = FIXTURES / "format1-forest.model"


@pytest.mark.parametrize("kind", ["forest", "boosted", "stumps", "linear"])
def test_a_model_of_format_1_opens_whole(kind):
    model = Model.load(FIXTURES / f"format1-{kind}.model")
    rows = pd.read_csv(FIXTURES / "format1-rows.csv")
    result = model.predict(rows)
    assert list(result["predicted"]) == list(rows[f"{kind}_predicted"])
    assert list(result["confidence"]) == pytest.approx(list(rows[f"{kind}_confidence"]), abs=1e-5)
    assert list(result["novel"]) == list(rows[f"{kind}_novel"])
    assert model.verdicts == {"flood": "malicious", "normal": "trusted", "scan": "malicious"}
    figures = evaluate(model, rows)
    assert (figures["rows_in_training"], figures["rows_labelled_in_training"]) == (10, 5)
    assert figures["labels_only"]["accuracy"] > 0.5


def test_a_model_of_format_2_opens_whole():
    model, rows = Model.load(FIXTURES / "format2-capture.model"), pd.read_csv(FIXTURES / "format2-rows.csv")
    assert "service" in [feature.name for feature in model.manifest.novelty_features]
    result = model.predict(rows)
    assert list(result["predicted"]) == list(rows["predicted"])
    assert list(result["confidence"]) == pytest.approx(list(rows["confidence"]), abs=1e-5)
    assert list(result["novel"]) == list(rows["novel"])
    assert 0 < rows["novel"].sum() < len(rows)


def test_scoring_a_tree_model_imports_nothing_heavy():
    script = (
        "import sys, pandas\nfrom sentinel.model.model import Model\n"
        f"Model.load({str(FOREST)!r}).predict(pandas.read_csv({str(FIXTURES / 'format1-rows.csv')!r}))\n"
        "print({'sklearn', 'xgboost', 'skops', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_columns_match_by_name_and_a_missing_feature_is_refused_by_name():
    model, rows = Model.load(FOREST), flows(5000, seed=2)
    assert model.predict(rows[rows.columns[::-1]].rename(columns=str.upper)).equals(model.predict(rows))
    assert model.predict(rows[4090:4100]).equals(model.predict(rows)[4090:4100])
    assert model.predict(rows[:0]).empty
    with pytest.raises(SentinelError, match='needs the feature "rate"'):
        model.predict(rows.drop(columns="rate"))


def test_reasons_name_the_features_that_the_model_used_not_those_that_look_odd():
    rows = flows().assign(twin=lambda rows: rows["ports"] * 2)
    model = train(rows, learner=Supervised(RandomForestClassifier(30, max_features=None, random_state=0)))
    scans = rows[rows["label"] == "scan"].assign(ports=700, twin=1400, size=1e9)
    drivers = {driver.feature: driver for driver in model.explain(scans, "scan")}
    assert set(drivers) == {"ports", "twin"}
    assert str(drivers["ports"]) == "ports is 700 (usually 2)"
    assert model.explain(rows[:1].assign(size=1e9), "novel")[0].feature == "size"


def test_groups_explained_together_get_the_reasons_that_each_gets_alone():
    rows = flows()
    model, groups = (
        train(rows, learner=Supervised(RandomForestClassifier(9))),
        np.split(np.arange(30), [1, 3, 9, 20]),
    )
    for label in "scan", "novel":
        together = model.explain_groups(rows, label, groups)
        assert any(together) and together == [model.explain(rows.take(group), label) for group in groups]
    assert model.explain_groups(rows.drop(columns="ports"), "scan", groups) == [[]] * 5


def test_features_that_stand_in_for_each_other_share_the_credit():
    shares = contributions(lambda raw: np.maximum(raw[0], raw[1]), np.ones((1, 3)), np.zeros(3))
    assert shares.tolist() == [[0.5, 0.5, 0]]


def rewritten(change):
    manifest, weights = archive.read(FOREST)
    change(manifest, weights)
    archive.write(Path("m"), manifest, weights)
    return "m"


@pytest.mark.parametrize(
    ("array", "value", "cause"),
    [
        ("children", 10**9, "outside its arrays"),
        ("children", -(10**9), "outside its arrays"),
        ("children", 0, "loop"),
        ("roots", 10**9, "outside its arrays"),
        ("columns", 99, "column that is not there"),
        ("columns", -1, "column that is not there"),
        ("leaves", np.nan, "not a number"),
    ],
)
def test_hostile_tree_arrays_are_refused(array, value, cause):
    with pytest.raises(SentinelError, match=cause):
        Model.load(rewritten(lambda manifest, weights: weights["model"][array].put(0, value)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest, weights: manifest.update(format=3), "format 3.*Upgrade sentinel"),
        (lambda manifest, weights: manifest["classes"].pop(), "wrong shape"),
        (lambda manifest, weights: manifest["features"][0].update(spread=0), "spread"),
        (lambda manifest, weights: manifest["usual"].clear(), "usual values"),
        (lambda manifest, weights: weights["novelty"].pop("trusted_limits"), "novelty"),
    ],
)
def test_a_model_that_is_too_new_or_contradicts_itself_is_refused(change, cause):
    with pytest.raises(SentinelError, match=cause):
        Model.load(rewritten(change))


def test_a_small_file_cannot_make_scoring_fill_the_memory():
    def widen(manifest, weights):
        names = [f"ports{'_' * number}" for number in range(1, 100)]  # all of which match one column
        manifest["features"] += [{"name": name, "categories": list(map(str, range(1000)))} for name in names]
        manifest["usual"] |= dict.fromkeys(names, "0")
        del weights["novelty"]

    model, rows = Model.load(rewritten(widen)), flows(1000)
    tracemalloc.start()
    predicted, drivers = model.predict(rows)["predicted"], model.explain(rows[1:2], "scan")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert predicted.equals(Model.load(FOREST).predict(rows)["predicted"]) and drivers[0].feature == "ports"
    assert peak < 150e6


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_loading_runs_no_code():
    np.save(pickled := io.BytesIO(), np.array([MakesFolder()]), allow_pickle=True)
    with zipfile.ZipFile(FOREST) as good, zipfile.ZipFile("pickled", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, pickled.getvalue() if name.endswith(".npy") else good.read(name))

    def plant(manifest, weights):
        manifest["libraries"] = opaque.libraries()
        weights["model"] = {
            "kind": "opaque",
            "keeper": "skops",
            "data": skops.io.dumps(FunctionTransformer(os.mkdir)),
        }

    for path in "pickled", rewritten(plant):
        with pytest.raises(SentinelError, match="damaged or not a sentinel model"):
            Model.load(path)
    assert not Path("ran").exists()


def test_a_file_that_would_unpack_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(SentinelError, match="unpack to over"):
        Model.load(FOREST)


@given(st.data())
def test_a_damaged_file_is_refused_or_predicts_as_before(data):
    content = bytearray(FOREST.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place] ^= data.draw(st.integers(1, 255))
    Path("m").write_bytes(content[: data.draw(st.sampled_from([place, None, None]))])
    with suppress(SentinelError):
        assert Model.load("m").predict(flows(9)).equals(Model.load(FOREST).predict(flows(9)))
