import json

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.stattools import adfuller

from oceancast.errors import InputError
from oceancast.models.series.columns import identify
from oceancast.models.series.experiment import windows_of
from oceancast.models.series.stationarity import adf, differences_needed

NOISE = np.random.default_rng(0).normal(size=600)


def shops():
    """Tomorrow's sales follow today's weather, which only a model of every column can use."""
    days = pd.date_range("2020-01-01", periods=600)
    sunny = NOISE > 0
    tables = [
        pd.DataFrame(
            {
                "day": days,
                "shop": name,
                "sky": np.where(sunny, "sun", "rain"),
                "sales": level + 5.0 * np.roll(sunny, 1),
            }
        )
        for name, level in (("north", 10), ("south", 20))
    ]
    return pd.concat(tables, ignore_index=True)


def test_adf_equals_statsmodels_and_finds_the_order():
    for values in (NOISE, NOISE.cumsum()):
        assert adf(values)[:3] == pytest.approx(adfuller(values, result_object=False)[:3], abs=1e-5)
    assert [differences_needed(x) for x in (NOISE, NOISE.cumsum(), NOISE.cumsum().cumsum())] == [
        0,
        1,
        2,
    ]


def test_row_order_and_repeats_do_not_matter():
    clean = windows_of(identify(shops(), "sales"), 6, 2, "time")
    messy = pd.concat([shops(), shops()[:50]]).sample(frac=1, random_state=0)
    np.testing.assert_array_equal(
        windows_of(identify(messy, "SALES"), 6, 2, "time").observed, clean.observed
    )
    assert clean.rows.series == ["shop"]
    assert clean.rows.time[clean.training].max() < clean.rows.time[clean.test].min()


def test_too_few_rows_are_explained():
    with pytest.raises(InputError, match="Too few rows"):
        windows_of(identify(shops()[:40], "sales"), 45, 15, "time")


def test_the_command_uses_a_text_column_and_forecasts_each_series(tmp_path, oceancast):
    shops().to_csv(tmp_path / "shops.csv", index=False)
    options = [
        "--target",
        "sales",
        "--history",
        "6",
        "--horizon",
        "1",
        "--output",
        tmp_path / "next.csv",
    ]
    report = json.loads(oceancast("series", tmp_path / "shops.csv", *options, "--json").stdout)
    assert report["mse"] < 0.2 * report["least_squares"]["mse"]
    ahead = pd.read_csv(tmp_path / "next.csv")
    assert ahead.time.tolist() == ["2021-08-23"] * 2
    assert ahead.forecast.tolist() == pytest.approx(
        np.array([10, 20]) + 5 * (NOISE[-1] > 0), abs=1.5
    )
