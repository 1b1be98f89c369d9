import csv
import io

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from sentinel.tables.lines import csv_lines

TEXT = st.text(' a,;"\n\r\té', max_size=6).map(lambda text: "x" + text)
KINDS = [
    (pa.int64(), st.integers(-(2**63), 2**63 - 1), int),
    (pa.int8(), st.none() | st.integers(0, 1), int),
    (pa.float64(), st.none() | st.floats(allow_nan=False), float),
    (pa.float32(), st.none() | st.sampled_from([0.25, -1.5]), float),
    (pa.bool_(), st.none() | st.booleans(), "true".__eq__),
    (pa.string(), st.none() | TEXT, str),
    (pa.dictionary(pa.int8(), pa.string()), st.none() | TEXT, str),
]


@given(
    st.data(),
    st.lists(st.sampled_from(KINDS), min_size=2, max_size=6),
    st.integers(0, 5),
    st.sampled_from(",\t"),
)
def test_any_table_reads_back_as_it_was(data, kinds, length, delimiter):
    columns = [data.draw(st.lists(values, min_size=length, max_size=length)) for _, values, _ in kinds]
    arrays = [pa.array(column, kind) for column, (kind, _, _) in zip(columns, kinds, strict=True)]
    text = bytes(csv_lines(pa.table(arrays, names=list("abcdef"[: len(kinds)])), delimiter)).decode()
    rows = [
        tuple(parse(cell) if cell else None for cell, (_, _, parse) in zip(row, kinds, strict=True))
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    ]
    assert rows == list(zip(*columns, strict=True))
