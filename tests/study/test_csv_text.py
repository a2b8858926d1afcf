"""The CSV writer against pandas' own."""

import io

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from matchbench.study import csv_text
from matchbench.study.csv_text import csv_bytes

TYPES = {"text": "string", "figure": "float64", "count": "Int64", "flag": "bool"}
ROW = st.tuples(
    st.none() | st.text('a ,"\n夜', max_size=4),
    st.floats() | st.floats(1e-7, 1e-3) | st.floats(1e8, 1e17),
    st.none() | st.integers(-5, 2**53),
    st.booleans(),
)


@given(st.lists(ROW, max_size=12))
def test_the_bytes_are_those_of_pandas(rows):
    table = pd.DataFrame(rows, columns=list(TYPES), dtype=object).astype(TYPES)
    assert csv_bytes(table) == table.to_csv(index=False, lineterminator="\n").encode()


def test_formulas_stay_text_and_blocks_join_up(monkeypatch):
    monkeypatch.setattr(csv_text, "ROWS_AT_ONCE", 2)
    table = pd.DataFrame({"text": ["=1,2", " @a", "-b", "c-d", "e\rf"], "figure": -1.5})
    read = pd.read_csv(io.BytesIO(csv_bytes(table)))
    assert read.text.tolist() == ["'=1,2", "' @a", "'-b", "c-d", "e\rf"]
    assert read.figure.tolist() == [-1.5] * 5
