from ipaddress import ip_address
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sentinel import SentinelError
from sentinel.tables.labels import LabelsFile
from sentinel.tables.matching import Matcher
from sentinel.tables.read import Piece

NOON = 1_710_504_000  # 2024-03-15 12:00 UTC
ROWS = pd.DataFrame(
    {
        "ts": [NOON + 0.123456, NOON + 60.5, NOON + 120, NOON + 86_400],
        "src_ip": ["10.0.0.5", "10.0.0.5", "10.0.1.9", "2001:db8::1"],
        "dst_ip": ["192.0.2.1", "192.0.2.1", "192.0.2.2", "2001:db8::2"],
        "dst_port": [22, 22, 80, 443],
        "community_id": ["1:a=", "1:a=", "1:b=", "1:c="],
    }
)


def labelled(text, rows=ROWS, tables=("t.csv",)):
    Path("labels.csv").write_text(text, encoding="utf-8")
    matcher = Matcher(LabelsFile("labels.csv"), list(map(Path, tables)))
    labels = [*(line.label or "." for line in matcher.lines), "."]
    return "".join(
        labels[index] for index in matcher.match(rows, [Path(tables[0])], Piece(rows, 1, len(rows)))
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("row,label\n1,a\n4.0,b\n", "a..b"),
        ("row,label\n1,a\n1,b\n2,\n3,-1\n", "b..."),
        ("row,label\n1,a\n2,b\n1,\n2,unknown\n", "a..."),
        ("community_id,label\n1:b=,a\n1:b=,\n", "..a."),
        (f"community_id,ts,label\n1:b=,{NOON + 120},a\n1:b=,{NOON + 120},\n", "..a."),
        ("community_id,src_ip,label,info_what\n,10.0.0.0/8,a,\n1:b=,,,asked\n1:a=,,,\n", "..a."),
        ("start,end,label\n,15 March 2024 11 AM,a\n", "...."),
        ("src_ip,label\n10.0.0.5,a\n10.0.0.0/16,b\n,c\n", "aabc"),
        ("src_ip,label\n2001:DB8:0::/32,a\n", "...a"),
        ("src_ip,label\n0.0.0.0/0,a\n10.0.1.9,\n", "aa.."),
        ("src_ip,dst_port,label\n10.0.0.0/8,80,a\n10.0.1.9,,b\n,443,c\n", "..ac"),
        ("row,src_ip,dst_port,label\n2,,,a\n,10.0.0.5,22,b\n", "ba.."),
        (f"community_id,ts,label\n1:a=,{NOON}.123456,a\n1:b=,,b\n", "a.b."),
        (f"community_id,ts,label\n1:a=,{NOON + 61},a\n", ".a.."),  # rounded by a spreadsheet
        ("start,end,label\n2024-03-15 12:01,2024-03-15 12:02:00,a\n", ".aa."),
        ("start,end,label\n2024-03-15T14:01:00+02:00,,a\n", ".aaa"),
        ("start,end,label\n,2024-03-15,a\n", "aaa."),
        ("start,end,label\n15/03/2024 12:01,01/04/2024 00:00,a\n", ".aaa"),
        ("Start Time,End Time,label\n2024-03-15 12:01,2024-03-15 12:02:00,a\n", ".aa."),
        ("community_id,src_port,protocol,label\n1:b=,4000,tcp,a\n", "..a."),
        ("start,label\n16.03.2024,a\n", "...a"),
        (f"start,label\n{NOON + 100}000,a\n", "..aa"),
        ("\ufeffMy labels\n\nSource IP ; Label ;why\r\n10.0.1.9; a \r\n;;\r\n# later\r\n", "..a."),
    ],
)
def test_the_most_specific_line_wins_then_the_last(text, expected):
    assert labelled(text) == expected


@pytest.mark.parametrize("name", ["port", "src", "Attacker IP", "src_port", "protocol", "dst_prot", "until"])
def test_a_column_that_was_meant_to_narrow_a_line_is_not_passed_over(name):
    with pytest.raises(SentinelError, match=f'line 3 fills the column "{name}", which selects nothing'):
        labelled(f"dst_ip,{name},label\n192.0.2.1,,a\n192.0.2.2,22,b\n")


@pytest.mark.parametrize("time", [1e25, float("inf")])
def test_a_number_that_cannot_be_a_time_is_named(time):
    with pytest.raises(SentinelError, match='in the column "ts" is not a time'):
        labelled("start,label\n2024-03-15,a\n", ROWS.assign(ts=time))


@pytest.mark.parametrize("seed", range(5))
def test_looking_rows_up_gives_what_trying_every_line_would(seed):
    rng = np.random.default_rng(seed)
    hosts = ["10.0.0.5", "10.0.0.6", "10.0.1.9", "2001:db8::1", "::5"]
    ranges = ["", "", *hosts, "10.0.0.0/24", "0.0.0.0/0", "::/0"]
    rows = pd.DataFrame(
        {
            "src_ip": hosts,
            "dst_ip": hosts[::-1],
            "dst_port": [22, 80, 80, None, 22],
            "community_id": [*"aabbc"],
        }
    ).apply(lambda column: rng.choice(column, 80))
    rows["ts"] = rng.choice([*range(NOON, NOON + 9), np.nan], 80)
    choices = {
        "src_ip": ranges,
        "dst_ip": ranges,
        "dst_port": ["", 22, 80],
        "community_id": ["", "", "", "a", "b"],
        "start": ["", NOON + 1, NOON + 4],
        "end": ["", NOON + 4, NOON + 7],
        "label": ["x", "y", ""],
    }
    pd.DataFrame({name: rng.choice(some, 150) for name, some in choices.items()}).to_csv("l.csv", index=False)
    matcher = Matcher(LabelsFile("l.csv"), [])

    def selects(line, row):
        return (
            line.community_id in (None, row.community_id)
            and line.dst_port in (None, row.dst_port)
            and (not line.src_ip or ip_address(row.src_ip) in line.src_ip)
            and (not line.dst_ip or ip_address(row.dst_ip) in line.dst_ip)
            and (not line.timed or line.start <= row.ts <= line.end)
        )

    assert matcher.match(rows, [Path("t.csv")], None).tolist() == [
        max((index for index, line in enumerate(matcher.lines) if selects(line, row)), default=-1)
        for row in rows.itertuples()
    ]


def test_selectors_find_a_foreign_tables_columns():
    rows = pd.DataFrame({"Src IP": ["10.0.0.5"] * 2, "Timestamp": ["2024-03-15 11:00", "2024-03-15 13:00"]})
    assert labelled("src_ip,start,label\n10.0.0.5,2024-03-15 12:00,a\n", rows) == ".a"


def test_with_several_tables_a_row_belongs_to_its_file():
    assert labelled("file,row,label\nt.csv,1,a\nu.csv,2,b\n", tables=("data/t.csv", "data/u.csv")) == "a..."
    with pytest.raises(SentinelError, match='Add a "file" column'):
        labelled("row,label\n1,a\n", tables=("t.csv", "u.csv"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("src_ip,class\n10.0.0.5,a\n", 'no column "label"'),
        ("host,label\n10.0.0.5,a\n", "none of its columns says what is labelled"),
        ("src_ip,label\n10.0.0.500,a\n", 'line 2: src_ip is "10.0.0.500"'),
        ("dst_port,label\nssh,a\n", 'line 2: dst_port is "ssh"'),
        ("row,label\n0,a\n", "not a whole number from 1"),
        ("row,label\n#REF!,a\n", "not a whole number from 1"),
        ("row,label\n,a\n", "names no row"),
        ('row,file,label,info_what\n,t.csv,a,"t.csv row 2, rate 5"\n', "its row is empty"),
        ("row,label\n5,a\n", "names row 5, but t.csv has 4 rows"),
        ("row,label\n1,a,b\n", "more cells than the header"),
        ('row,label,why\n1,a,"open\n2,b,\n', "Check its quotes"),
        ("start,label\n03/04/2024,a\n", "day or the month first"),
        ("start,label\n12:30,a\n", "not a date and time"),
        ("start,label\n2024-03-15 12:30 CST,a\n", "not a date and time"),
        ("start,label\n45366.5,a\n", "day number"),
        ("start,end,label\n2024-03-16,2024-03-14,a\n", "start is after its end"),
    ],
)
def test_an_unclear_line_is_refused_and_never_labels_the_wrong_rows(text, cause):
    with pytest.raises(SentinelError, match=cause):
        labelled(text)


def test_appending_keeps_the_users_lines_columns_and_dialect():
    path = Path("labels.csv")
    path.write_bytes(
        '\ufeffMine\r\nLabel;Src IP;why\r\nscan;10.0.0.5;"a; b"\r\n# note\r\nnormal;10.0.0.6'.encode()
    )
    sheet = LabelsFile(path)
    sheet.append([{"row": 7, "label": "", "info_x": "=1+1"}])
    assert path.read_bytes().decode() == (
        '\ufeffMine\r\nLabel;Src IP;why;row;info_x\r\nscan;10.0.0.5;"a; b";;\r\n# note\r\n'
        "normal;10.0.0.6;;;\r\n;;;7;'=1+1\r\n"
    )
    assert [(line.label, line.row) for line in sheet.lines] == [("scan", None), ("normal", None), (None, 7)]


def test_undo_takes_back_one_answer_and_never_an_edit_made_meanwhile():
    sheet = LabelsFile("new.csv", missing_ok=True)
    for row in 1, 2:
        sheet.append([{"row": row, "label": "=odd"}])
    sheet.undo()
    assert [(line.row, line.label) for line in LabelsFile("new.csv").lines] == [(1, "=odd")]
    Path("new.csv").write_text("row,label\n1,corrected\n")
    with pytest.raises(SentinelError, match="has changed"):
        sheet.undo()
    assert LabelsFile("new.csv").classes == ["corrected"]
