import csv
import io

import pandas as pd
import pytest

from oceancast.spreadsheet import to_csv


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_formulas_become_text_and_all_else_is_kept(dtype):
    names = ["=1+1", " @SUM(A1)", "-2 m", 'Pen "A", north', "Île\r=2"]
    table = pd.DataFrame({"site": pd.Series(names, dtype=dtype), "=anomaly": -1.5})

    header, *rows = csv.reader(io.StringIO(to_csv(table), newline=""))

    assert header == ["site", "'=anomaly"]
    assert [row[0] for row in rows] == ["'=1+1", "' @SUM(A1)", "'-2 m", *names[3:]]
    assert {row[1] for row in rows} == {"-1.5"}
    assert list(table["site"]) == names
