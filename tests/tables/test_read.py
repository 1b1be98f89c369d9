import bz2
import csv
import gzip
import io
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentinel import SentinelError
from sentinel.tables import TableOptions, read_table
from sentinel.tables.read import parse_table

CLEAN = (
    "dur,bytes,proto,label\n0.5,12345,tcp,normal\n1234.25,20,udp,\n-0.125,3,tcp,port scan\n2,7,icmp,normal\n"
)
EXPECTED = {
    "dur": [0.5, 1234.25, -0.125, 2],
    "bytes": [12345, 20, 3, 7],
    "proto": ["tcp", "udp", "tcp", "icmp"],
    "label": ["normal", None, "port scan", "normal"],
}
SEMICOLONS = CLEAN.replace(",", ";")
LINES = CLEAN.splitlines(keepends=True)


def read(data, **options):
    Path("t.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    frame = read_table("t.csv", TableOptions(**options))
    return {name: [None if pd.isna(cell) else cell for cell in frame[name]] for name in frame}


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "decimal comma": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("12345", "12.345").replace("1234,", "1.234,"),
    "thousands commas": CLEAN.replace("12345", '"12,345"').replace("1234.25", '"1,234.25"'),
    "spaces before quotes": CLEAN.replace(",", ", ").replace("port scan", '"port scan"'),
    "title": "Flows, March\n\n" + CLEAN,
    "padded title": "Flows,,,\nExported,today,,\n,,,\n" + CLEAN,
    "group names": "Size,,Kind,\n" + CLEAN,
    "details that name a target": "Target,office LAN,,\n" + CLEAN,
    "comments as wide as the rows": "# a, b, c, d\n" + "".join([*LINES[:2], "# e, f, g, h\n", *LINES[2:]]),
    "empty rows": "".join([*LINES[:2], "\n  \n,,,\n", *LINES[2:], ",,,\n\n"]),
    "joined files": "".join([*LINES[:3], LINES[0], *LINES[3:]]),
    "totals": CLEAN + "Total,12375,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "JSON lines": pd.DataFrame(EXPECTED).to_json(orient="records", lines=True),
    "JSON array": pd.DataFrame(EXPECTED).to_json(orient="records", indent=1),
    "Parquet": pd.DataFrame(EXPECTED).to_parquet(),
    "ARFF": "% flows\n@RELATION x\n@attribute 'dur' real\n@attribute bytes numeric\n"
    "@attribute proto {'tcp', udp,icmp}\n@attribute \"label\" string\n\n@data\n0.5,12345,tcp,normal\n"
    "% a,b,c,d\n1234.25,20,'udp',?\n-0.125, 3, tcp, 'port scan'\n2,7,icmp,normal\n",
    "Zeek": "#separator \\x09\n#fields\tdur\tbytes\tproto\tlabel\n#types\tinterval\tcount\tenum\tstring\n"
    + "".join(LINES[1:]).replace(",\n", ",-\n").replace(",", "\t")
    + "#close\t2024-01-01\n",
}
SAVED |= {f"{form} with CR": SAVED[form].replace("\n", "\r") for form in ("ARFF", "Zeek", "JSON lines")}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(form):
    assert read(SAVED[form]) == EXPECTED


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "it is empty"),
        ("a b label\n1 2 x\n", "set apart by spaces"),
        (CLEAN + "1,2,tcp\n", "line 6 has 3 cells where the others have 4"),
        (CLEAN.replace("udp,", "udp,a,b"), "line 3 has 5 cells"),
        (CLEAN.replace("udp,", 'udp,"open'), "quote is never closed"),
        (LINES[0] + "s,B,,\n" + "".join(LINES[1:]), "line 2 .* row of units"),
        ('bytes,label\n"1,234",a\n5,b\n', "decimal comma or a thousands comma"),
        (CLEAN.replace("scan", "é").encode("latin-1"), "Save it as UTF-8"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"PK\x03\x04rest", "workbook"),
        (b"PAR1junk", "Parquet"),
        ('{"a": 1}\n{"a": \n', "line 2 is not JSON"),
        ('# flows\n{"a": 1, "b": 2}\n', "line 1 is not JSON"),
        ("@relation x\n@attribute a real\n@data\n{0 1}\n", "sparse"),
    ],
)
def test_a_flawed_table_is_refused_with_its_name_and_the_cause(data, cause):
    with pytest.raises(SentinelError, match=rf"t\.csv.*{cause}"):
        read(data)


def test_options_settle_what_a_file_leaves_open():
    assert read('n,label\n"1,234",a\n', decimal="comma")["n"] == [1.234]
    assert read('n,label\n"1,234",a\n', decimal="point")["n"] == [1234]
    assert read(CLEAN.encode("utf-16"), encoding="utf-16") == EXPECTED
    assert read("".join(LINES[1:]), columns=list(EXPECTED)) == EXPECTED


def test_a_file_without_a_header_keeps_its_first_row():
    assert read("".join(LINES[1:]))["column2"] == EXPECTED["bytes"]
    assert read("low,big,no\nlow,small,yes\nhigh,big,no\n")["column1"] == ["low", "low", "high"]
    assert read("1,2,attack\n3,4,normal\n", columns=["a", "b", "label"])["label"] == ["attack", "normal"]
    assert read("1,,,,x\n3,4,5,6,y\n3,4,7,8,y\n")["column1"] == [1, 3, 3]


def test_a_last_row_that_only_mentions_a_sum_is_kept():
    assert read("n,op,label\n1,get,x\n2,sum,y\n")["op"] == ["get", "sum"]


def test_labels_and_node_names_keep_their_spelling():
    table = read("x,node,Kind\n1,007,01\n2,1.10,\n3,8,2.0\n", label_column="kind")
    assert table == {"x": [1, 2, 3], "node": ["007", "1.10", "8"], "Kind": ["01", None, "2.0"]}


def test_infinities_and_gaps_leave_a_column_numeric():
    assert read("x,y\n1,a\nInfinity,a\nNaN,a\n?,a\n-,a\n")["x"] == [1, np.inf, None, None, None]


def test_a_repeated_column_name_loses_no_column():
    assert read(" a, a,b\n1,2,3\n") == {"a": [1], "a.1": [2], "b": [3]}


WORDS = st.text("abc ,;\t\"'\n|é", max_size=6).map(lambda text: f"x{text}x")


@given(
    st.lists(st.tuples(st.integers(-(2**53), 2**53), st.floats(allow_nan=False), WORDS), min_size=1),
    st.data(),
)
def test_what_a_csv_writer_wrote_is_read_back(rows, data):
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=data.draw(st.sampled_from(",;\t")))
    writer.writerows([("n", "v", "label"), *rows])
    assert list(parse_table(stream.getvalue().encode()).itertuples(index=False, name=None)) == rows


@given(st.sampled_from(sorted(SAVED)), st.data())
def test_a_mangled_table_is_read_or_refused_and_never_crashes(form, data):
    saved = SAVED[form] if isinstance(SAVED[form], bytes) else SAVED[form].encode()
    start = data.draw(st.integers(0, len(saved)))
    junk = data.draw(st.text('",;\t\n\r\0{}[]#@1.a', max_size=5)).encode()
    try:
        columns = read(saved[:start] + junk + saved[start + data.draw(st.integers(0, 30)) :])
    except SentinelError as error:
        assert "t.csv" in str(error)
    else:
        assert len(set(map(len, columns.values()))) <= 1


def test_addresses_that_look_like_grouped_thousands_stay_addresses():
    rows = parse_table(b"peer,n\n10.234.125.254,1\n192.168.100.200,2\n")
    assert rows["peer"].tolist() == ["10.234.125.254", "192.168.100.200"]
