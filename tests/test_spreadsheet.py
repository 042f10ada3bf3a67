import csv
import io

import pandas as pd
import pytest

from oceancast.spreadsheet import to_csv, to_csv_parts


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_formulas_become_text_and_all_else_is_kept(dtype):
    names = ["=1+1", " @SUM(A1)", "-2 m", 'Pen "A", north', "Île\r=2"]
    table = pd.DataFrame({"site": pd.Series(names, dtype=dtype), "=anomaly": -1.5})

    header, *rows = csv.reader(io.StringIO(to_csv(table).decode(), newline=""))

    assert header == ["site", "'=anomaly"]
    assert [row[0] for row in rows] == ["'=1+1", "' @SUM(A1)", "'-2 m", *names[3:]]
    assert {row[1] for row in rows} == {"-1.5"}
    assert list(table["site"]) == names


def test_numbers_are_exact_dates_are_plain_and_gaps_are_empty():
    table = pd.DataFrame(
        {
            "day": pd.to_datetime(["2020-02-29", None]),
            "hour": pd.to_datetime(["2020-02-29 06:30", None]),
            "value": [0.1 + 0.2, None],
            "note": None,
        }
    )
    header, first, second = csv.reader(io.StringIO(to_csv(table).decode()))
    assert first == ["2020-02-29", "2020-02-29 06:30:00", "0.30000000000000004", ""]
    assert (header, second) == (list(table), [""] * 4)
    assert to_csv(table[:0]) == b"day,hour,value,note\r\n"


@pytest.mark.parametrize("count", [0, 4, 5])
def test_each_part_is_the_file_of_its_own_rows(count):
    names = ["a\r\nb", 'say "\n"', None, '"', "plain"]
    table = pd.DataFrame({"site": names, "value": range(5)})[:count]
    assert to_csv_parts(table, 2) == [to_csv(table[n : n + 2]) for n in range(0, count, 2)]
