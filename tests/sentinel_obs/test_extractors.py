import pandas as pd
import pytest

import sentinel
from sentinel import Host, SentinelError
from sentinel.features.tables import with_extracted
from sentinel.tables.read import parse_table

COUNTERS = "period,node,headers,bursts,bursts_lost,reserved_bytes,sent_bytes,contract_bytes,total_delay\n"
TABLE_1 = "Iteration\tNode Id\tAverage delay\tAverage packet drop rate\tAverage bandwidth use\tClass\n"


def extracted(text):
    rows, kind = with_extracted(parse_table(text.encode()), Host())
    return rows[[column.name for column in kind.columns]].iloc[0].dropna().to_dict()


def test_rates_follow_from_the_counters():
    assert extracted(COUNTERS + "7,3,200,50,10,300000,60000,40000,0.02") == pytest.approx(
        {
            "node": "3",
            "period": 7,
            "delay": 0.0005,
            "drop_rate": 0.2,
            "bandwidth_use": 0.2,
            "empty_header_percent": 75,
            "excess_sent_percent": 50,
            "excess_reserved_percent": 650,
        }
    )


def test_a_flood_with_no_real_traffic_has_every_feature():
    row = extracted(COUNTERS + "1,3,200,0,0,300000,0,40000,0")
    assert (row["bandwidth_use"], row["empty_header_percent"], row["excess_sent_percent"]) == (0, 100, 0)


def test_a_few_headers_give_no_rates_unless_they_reserve_past_the_contract():
    assert extracted(COUNTERS + "1,3,2,1,0,3000,1500,40000,0.001") == {"node": "3", "period": 1}
    assert extracted(COUNTERS + "1,3,2,0,0,900000,0,40000,0")["empty_header_percent"] == 100


@pytest.mark.parametrize(
    "text",
    [
        TABLE_1 + "4\t2\t0.0004\t0.25\t0.5\tunknown",
        "NODE_ID,iteration,avg_delay,avg_packet_drop_rate,avg_bandwidth_usage\n2.0,4,4e-4,25%,50 %",
        "Node;Period;Delay (ms);Drop rate (%);Bandwidth use [%]\n2;4;0,4;25;50%",
    ],
)
def test_the_papers_layout_reads_alike_however_it_is_spelt(text):
    expected = {"node": "2", "period": 4, "delay": 0.0004, "drop_rate": 0.25, "bandwidth_use": 0.5}
    assert extracted(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            TABLE_1 + "1\t2\t0.1\t25\t0.5\t",
            'Row 1 .* "25" for "Average packet drop rate". It must be a share',
        ),
        (TABLE_1 + "1\t2\t0.1\t0.1\t0.5\t\n2\t2\tslow\t0.1\t0.5\t", 'Row 2 .* "slow" for "Average delay"'),
        (TABLE_1 + "1\t\t0.1\t0.1\t0.5\t", "must name its node"),
        (COUNTERS + "1,3,-200,50,10,3,6,4,0", '"-200" for "headers"'),
        (COUNTERS.replace("sent_bytes", "bytes") + "1,3,200,50,10,3,6,4,0", 'no column "sent_bytes"'),
        (COUNTERS.replace("period", "Bursts") + "1,3,200,50,10,3,6,4,0", 'are both "bursts"'),
    ],
)
def test_bad_telemetry_is_refused_with_its_cause(text, message):
    with pytest.raises(SentinelError, match=message):
        extracted(text)


def test_what_analyze_records_is_read_as_the_same_layout():
    rows, kind = with_extracted(parse_table((COUNTERS + "7,3,200,50,10,9,6,4,0.02").encode()), Host())
    assert with_extracted(rows, Host())[1] is kind


def test_another_table_with_a_node_column_is_left_alone():
    assert with_extracted(pd.DataFrame({"node": [1], "delay": [2], "cpu": [3]}), Host())[1] is None


@pytest.mark.parametrize(
    ("column", "verdicts"),
    [
        ("Node Status", {"B": "trusted", "P NB": "suspicious", "NB": "malicious"}),
        (
            "Class",
            {
                "No Block": "trusted",
                "NB-No Block": "suspicious",
                "NB-Wait": "suspicious",
                "Block": "malicious",
            },
        ),
    ],
)
def test_the_uci_labels_have_verdicts_and_neither_target_nor_node_is_learnt(public, column, verdicts):
    path, options = public / "data/obs/bhp_dataset.csv", sentinel.TableOptions(label_column=column)
    model = sentinel.train(path, options=options, learner="st", baseline=False)
    assert model.verdicts == verdicts
    assert len(model.features) > 15
    assert not {"node", "Node", "period", "Node Status", "Class"} & set(model.features)
