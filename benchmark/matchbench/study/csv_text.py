"""Tables as CSV, a column at a time: pandas takes ten seconds for the pairs of a large study."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

FORMULA = re.compile(r"\s*[=+\-@]")
NEEDS_QUOTES = re.compile(r'[",\r\n]')
ROWS_AT_ONCE = 200_000  # bounds the memory, and keeps a block within Arrow's 2 GiB of text


def csv_bytes(table: pd.DataFrame) -> bytes:
    """What `to_csv` writes, but with an apostrophe before text that a spreadsheet would run as a formula."""
    blocks = [",".join(map(_field, table.columns)).encode()]
    for start in range(0, len(table), ROWS_AT_ONCE):
        columns = [_fields(column) for _, column in table.iloc[start : start + ROWS_AT_ONCE].items()]
        lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
        blocks.append(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer())
    return b"\n".join([*blocks, b""])


def _fields(column: pd.Series) -> pa.Array:
    if column.dtype != np.float64:
        return _distinct_fields(column)
    values = column.to_numpy()
    # Arrow and Python print the same digits, and differ on whole numbers and on where exponents begin.
    unlike = (values == np.floor(values)) | (np.abs(values) < 1e-4) | (np.abs(values) >= 1e9)
    fields = pa.array(values, from_pandas=True).cast(pa.string())
    return pc.replace_with_mask(fields, unlike, pa.array(map(repr, values[unlike].tolist()), pa.string()))


def _distinct_fields(column: pd.Series) -> pa.Array:
    """Each distinct value is formatted once."""
    codes, distinct = column.factorize()
    return pa.array(map(_field, distinct), pa.string()).take(pa.array(codes, mask=codes < 0))


def _field(value: object) -> str:
    text = f"'{value}" if isinstance(value, str) and FORMULA.match(value) else str(value)
    return '"{}"'.format(text.replace('"', '""')) if NEEDS_QUOTES.search(text) else text
