import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress, t

from oceancast.heatwaves import detect
from support.commands import said
from support.noise import noisy

BASELINE = (1983, 1990)


@pytest.mark.parametrize("cold", [False, True])
def test_years_sum_up_their_events(cold):
    sea = noisy(3)
    found = detect(sea.where(sea.site != 1), BASELINE, cold=cold)
    annual, events = found.annual.set_index(["site", "year"]), found.events
    assert set(found.annual.site) == {0, 2}

    by_year = events.groupby(["site", events.date_start.dt.year])
    expected = by_year.agg(
        count=("duration", "size"),
        duration=("duration", "mean"),
        duration_max=("duration", "max"),
        intensity_max_max=("intensity_max", "min" if cold else "max"),
        intensity_mean_abs=("intensity_mean_abs", "mean"),
        total_icum=("intensity_cumulative", "sum"),
    )
    np.testing.assert_allclose(annual.loc[expected.index, expected.columns], expected)
    assert annual.total_days.sum() == events.duration.sum()


def test_a_quiet_year_is_zero_and_an_unseen_one_is_empty():
    sea = noisy()
    sea.loc["1984":"1986"] = 5
    sea.loc["1984-12-22":"1985-01-05"] = 40
    sea.loc["1987":"1987"] = np.nan
    found = detect(sea, BASELINE)
    annual = found.annual.set_index("year").loc[1984:1987]
    np.testing.assert_array_equal(annual["count"], [1, 0, 0, np.nan])
    np.testing.assert_array_equal(annual.total_days, [10, 5, 0, np.nan])
    np.testing.assert_array_equal(annual.duration, [15, np.nan, np.nan, np.nan])
    np.testing.assert_array_equal(annual.judged_days, [366, 365, 365, 0])


@pytest.mark.parametrize("metric", ["total_days", "intensity_max"])
def test_trends_are_least_squares_over_the_whole_years(metric):
    found = detect(noisy(2), BASELINE)
    years = found.annual.query("site == 1 and year < 1992").dropna(subset=metric)
    line = linregress(years.year / 10, years[metric])
    trend = found.trends.set_index(["site", "metric"]).loc[1, metric]
    margin = line.stderr * t.ppf(0.975, len(years) - 2)
    expected = [len(years), line.slope, line.slope - margin, line.slope + margin, line.pvalue]
    np.testing.assert_allclose(trend, expected)


def test_the_command_writes_years_trends_and_a_plot_for_one_place(tmp_path, monkeypatch):
    sea = noisy(3).assign_coords(site=["a", "$b^$", "c"])
    sea.loc["1991-03-01":"1991-03-20", "$b^$"] += 8
    sea.to_dataframe("sst").to_csv(tmp_path / "sea.csv")
    options = "--var sst --baseline 1983-1990 --detrend --percentile 95 --at $b^$ --events e.csv"
    results = "--annual a.csv --trends t.csv --plot p.svg --plot-day 1991-03-10"
    monkeypatch.chdir(tmp_path)
    said("heatwaves", "sea.csv", *options.split(), *results.split())

    found = detect(sea.sel(site=["$b^$"]), BASELINE, detrend=True, percentile=95)
    for file, expected in (("a.csv", found.annual), ("t.csv", found.trends)):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / file), expected, check_dtype=False)
    assert "Extreme marine heatwave at $b^$" in (tmp_path / "p.svg").read_text()


def test_the_plot_shades_the_categories_that_the_event_reached():
    found = detect(noisy(), BASELINE, detrend=True)
    for category, shades in (("Moderate", 1), ("Strong", 2)):
        (axes,) = found.plot(found.events[found.events.category == category]).axes
        drawn = [bool(shade.get_paths()) for shade in axes.collections]
        assert drawn == [number < shades for number in range(4)]
