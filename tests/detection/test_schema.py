import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from sentinel import Host, Model, Verdict
from sentinel.core.rows import CONNECTION
from sentinel.detection.evidence import Examiner
from sentinel.detection.schema import COLUMNS, CONTEXT, FEATURE
from sentinel.model.starter import MODEL
from sentinel.testing import connections
from tests.detection.judging import RuleModel, judged_rows, log_rows, scan

EVERYTHING = RuleModel("attack", "ts > 0")


def ended(rows, model=EVERYTHING):
    (end,) = judged_rows(rows, model).at("ended")
    return end


def test_evidence_holds_the_declared_columns_the_features_and_the_context_and_no_more():
    model, examiner = Model.load(MODEL), Examiner(Host(), Counter(), [])
    (evidence,) = examiner.evidence(examiner.score(connections(scan(ports=99)), model), model)
    own = {name for name in evidence if not name.startswith(CONTEXT)}
    assert own == {*COLUMNS, *(FEATURE + name for name in model.features)}
    assert pickle.loads(pickle.dumps(evidence)).equals(evidence)


@pytest.mark.parametrize("lacking", [{}, dict.fromkeys(CONNECTION.may_lack, np.nan)], ids=["absent", "blank"])
def test_what_a_source_lacks_is_never_reported_as_zero(lacking):
    end = ended(log_rows(30, "laptop.example", "db.example", **lacking))
    assert end.reasons[0] == "made 30 connections to one host in 3 s"
    assert (end.node, end.dst_ip, end.dst_port, end.protocol) == ("laptop.example", "db.example", None, None)
    crowd = ended(log_rows(30, [f"host{i}" for i in range(30)], gap=0.01, **lacking))
    assert crowd.reasons[0] == "30 sources made 30 connections to one host in under 1 s"


def test_the_state_tells_the_outcome_where_flags_and_packets_are_lacking():
    rows = log_rows(40, state=["REJ", "REJ", "S0", "SF"] * 10, dst_port=np.arange(40), protocol=6)
    assert ended(rows).reasons[0] == "tried 40 ports on one host in 4 s, 50% refused, 25% unanswered"


def test_packets_known_for_only_some_rows_are_a_lower_bound():
    rows = log_rows(4, orig_packets=pd.array([900, None, None, 100]), resp_packets=[0, np.nan, np.nan, 5])
    assert ended(rows).reasons[0] == "sent at least 1,000 packets to one host in under 1 s, 25% unanswered"


@pytest.mark.parametrize(("state", "incidents"), [("SF", 0), ("S0", 1)])
def test_a_logs_long_transfer_is_one_connection_but_a_flood_in_one_flow_weighs_more(state, incidents):
    rows = log_rows(1, orig_packets=9000, protocol=6, state=state)
    assert len(judged_rows(rows, EVERYTHING).at("ended")) == incidents


@pytest.mark.parametrize("spelling", ["login_unclear", "Login Unclear"])
def test_an_inconclusive_feature_never_makes_a_logs_rows_malicious(spelling):
    model = RuleModel("guess", f"`{spelling}` > 5")
    model.features, model.usual = ("login_unclear",), {"login_unclear": 0}
    end = ended(log_rows(30, **{spelling: 9}), model)
    assert (end.verdict, end.doubt) == (Verdict.SUSPICIOUS, "an honest client can look the same")


def test_a_model_explains_rows_that_spell_its_features_in_another_way():
    model, rows = Model.load(MODEL), connections(scan(ports=99))
    respelt = rows.rename(columns={name: name.upper() for name in model.features})
    assert len(ended(rows, model).reasons) > 1
    assert ended(respelt, model) == ended(rows, model)


def test_a_detector_that_lacks_its_columns_is_named_once(caplog):
    assert judged_rows(log_rows(30), EVERYTHING, batch=5).incidents
    assert [message for message in caplog.messages if "break-in" in message] == [
        'The detector "break-in" skips input that lacks "guesses_before_login", "guessing_began".'
    ]
