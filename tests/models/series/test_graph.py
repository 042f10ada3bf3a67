import numpy as np
import pandas as pd
import pytest

from oceancast.errors import InputError
from oceancast.models.series.graph import table_graph


def triples(table):
    return list(table_graph(table).itertuples(index=False, name=None))


def test_each_value_hangs_from_its_date_and_influences_the_next():
    dates = pd.to_datetime(["2024-01-02", "2024-01-01"])
    table = pd.DataFrame({"date": dates, "wind": [2.5, 79], "sky": [None, "clear"]})
    assert triples(table) == [
        ("2024-01-01", "wind", "wind=79 at 2024-01-01"),
        ("wind=79 at 2024-01-01", "influence", "2024-01-02"),
        ("2024-01-01", "sky", "sky=clear at 2024-01-01"),
        ("sky=clear at 2024-01-01", "influence", "2024-01-02"),
        ("2024-01-02", "wind", "wind=2.5 at 2024-01-02"),
    ]


def test_no_influence_crosses_from_one_series_to_another():
    dates = pd.date_range("2024-01-01", periods=10).repeat(2)
    graph = table_graph(pd.DataFrame({"date": dates, "bay": ["a", "b"] * 10, "x": np.arange(20)}))
    flows = graph[graph["relation"] == "influence"]
    assert len(flows) == 18
    assert (flows["head"].str.extract(r"at (\w),")[0] == flows["tail"].str[0]).all()


def test_rows_are_numbered_where_there_is_no_time():
    assert triples(pd.DataFrame({"x": [5, 3]}))[1] == ("x=5 at 1", "influence", "2")


def test_times_alone_make_no_graph():
    with pytest.raises(InputError, match="no values"):
        table_graph(pd.DataFrame({"date": pd.date_range("2024-01-01", periods=3)}))
