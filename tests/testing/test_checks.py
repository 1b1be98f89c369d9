"""Each contract check catches the fault that it is there for."""

import itertools

import numpy as np
import pandas as pd
import pytest

from sentinel import (
    Column,
    Detector,
    Enforcer,
    Evidence,
    Extractor,
    Learner,
    Notifier,
    PayloadRequest,
    SentinelError,
    testing,
)

RUNS = itertools.count()


def component(kind, **members):
    return type("Faulty", (kind,), {"name": "faulty", **members})


def extractor(values, forgeable=False):
    return component(
        Extractor,
        columns=(Column("faulty", "A test", forgeable=forgeable),),
        payload=(PayloadRequest(64, (53,), ("udp",)),),
        extract=lambda self, rows, payload: pd.DataFrame({"faulty": values(self, rows, payload)}),
    )


def rows_so_far(self, rows, payload):
    self.seen = getattr(self, "seen", 0) + len(rows)
    return np.arange(self.seen - len(rows), self.seen)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (lambda _, rows, __: np.arange(len(rows)), "with the batch size"),
        (lambda _, rows, __: [next(RUNS)] * len(rows), "between two runs"),
        (lambda _, rows, __: rows["dst_port"] + 0 * rows["dst_port"].iloc[0], "IndexError"),
        (
            lambda _, __, payload: [0 for _ in payload.replay(lambda chunk: chunk.data[12])],
            "malformed payload",
        ),
        (rows_so_far, "declare it forgeable"),
    ],
)
def test_a_faulty_extractor_is_caught(values, message):
    with pytest.raises(AssertionError, match=message):
        testing.check_extractor(extractor(values))


def test_a_column_that_is_declared_forgeable_may_count_anyones_packets():
    assert testing.check_extractor(extractor(rows_so_far, forgeable=True))["faulty"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        (Evidence(0, "first", "the batch's first row"), "batch size"),
        (Evidence(-1, "x", "y"), "not a position"),
        (Evidence(0, "x", "y", node="192.0.2.200"), "neither end"),
        (Evidence(0, "x", "y", verdict="malicious"), "not a sentinel.Verdict"),
        ("scan", "must give Evidence"),
    ],
)
def test_a_faulty_detector_is_caught(evidence, message):
    with pytest.raises(AssertionError, match=message):
        testing.check_detector(component(Detector, detect=lambda *_: [evidence]))


def test_a_faulty_learner_is_caught():
    from sklearn.dummy import DummyClassifier
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.semi_supervised import SelfTrainingClassifier

    for build, message in [
        (lambda: ExtraTreesClassifier(3), "take -1 as unlabelled"),
        (lambda: SelfTrainingClassifier(ExtraTreesClassifier(9, random_state=next(RUNS))), "training.seed"),
        (DummyClassifier, "33% are right"),
    ]:
        with pytest.raises(AssertionError, match=message):
            testing.check_learner(component(Learner, build=lambda *_, build=build: build()))


def test_a_notifier_that_expects_every_incident_to_have_a_source_is_caught():
    with pytest.raises(AssertionError, match="on_incident raised AttributeError"):
        testing.check_notifier(component(Notifier, on_incident=lambda _, incident: incident.src_ip.upper()))


def test_an_enforcer_that_never_lifts_a_block_is_caught():
    blocked = set()
    faulty = component(Enforcer, reconcile=lambda _, blocks: blocked.update(block.node for block in blocks))
    with pytest.raises(AssertionError, match="in force"):
        testing.check_enforcer(faulty, lambda: blocked)


def test_a_component_that_would_not_load_is_told_why():
    with pytest.raises(SentinelError, match='"eve" is taken'):
        testing.check_notifier(component(Notifier, name="eve"))
