import csv
import io
import json

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from estimator.output.rows import to_csv, to_json


@given(st.text('=+-@\t\r\n ,"1aé', min_size=1))
def test_text_survives_csv_and_never_starts_a_formula(text):
    written = to_csv([{"a": text, "b": -1.5}]).removeprefix("\ufeff")
    [_, [cell, number]] = csv.reader(io.StringIO(written, newline=""))
    assert cell in (text, f"'{text}")
    assert number == "-1.5"
    assert not cell.lstrip().startswith(("=", "+", "-", "@")) or cell[1:].isdigit()


def test_only_text_beyond_ascii_gets_the_mark_that_excel_needs():
    assert to_csv([{"a": "no"}]) == "a\nno\n"
    data = to_csv([{"a": "não"}]).encode()
    assert data.startswith(b"\xef\xbb\xbf")
    assert pd.read_csv(io.BytesIO(data))["a"][0] == "não"


def test_a_figure_that_does_not_exist_is_null():
    assert json.loads(to_json([{"se": np.float64("nan"), "n": np.int64(1)}])) == [
        {"se": None, "n": 1}
    ]
