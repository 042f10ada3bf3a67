import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.errors import ConfigError
from oceancast.heatwaves import detect, fit_climatology
from oceancast.heatwaves.sorting import LANES, sort_rows, sorting_network
from oceancast.steps import day_numbers
from support.noise import noisy

BASELINE = (1983, 1990)


def test_the_network_sorts_any_number_of_years():
    for rows in range(1, 80):
        values = np.random.default_rng(rows).normal(size=(rows, LANES))
        expected = np.sort(values, axis=0)
        sort_rows(values, sorting_network(rows))
        np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize("percentile", [51, 75, 90, 97.5, 99.9])
def test_any_percentile_equals_numpys_on_gappy_records(percentile):
    sea = noisy(3)
    sea = sea.where(np.random.default_rng(0).random(sea.shape) > [0, 0.2, 0.6])
    times, values = sea.indexes["time"], sea.to_numpy()
    numbers = np.where((times.year >= 1983) & (times.year <= 1990), day_numbers(times), -1)
    daily = np.empty((366, 3))
    for day in range(366):
        pool = np.add.outer(np.flatnonzero(numbers == day), np.arange(-5, 6)).ravel()
        daily[day] = np.nanpercentile(values[pool], percentile, axis=0)
    daily[59] = (daily[58] + daily[60]) / 2
    expected = np.mean([np.roll(daily, shift, axis=0) for shift in range(-15, 16)], axis=0)
    found = fit_climatology(sea, BASELINE, percentile=percentile).thresh
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("cold", [False, True])
def test_warming_changes_no_detrended_event_but_its_temperature(cold):
    sea = noisy(2)
    sea = sea.where((sea.time.dt.year < 1988) | (sea.time.dt.month > 4))  # later summers unseen
    warming = 2.0 * (sea.time - sea.time[0]) / np.timedelta64(1, "D") / 3652.422
    still, warmed = (detect(x, BASELINE, detrend=True, cold=cold) for x in (sea, sea + warming))

    relative = [name for name in still.events if not name.endswith("_abs")]
    assert len(still.events) > 20
    pd.testing.assert_frame_equal(warmed.events[relative], still.events[relative])
    added = warmed.climatology.trend_per_decade - still.climatology.trend_per_decade
    np.testing.assert_allclose(added, 2.0)
    seasons = detect(sea * 0 + sea.time.dt.month, BASELINE, detrend=True).climatology
    np.testing.assert_allclose(seasons.trend_per_decade, 0, atol=1e-9)
    event = warmed.events.iloc[-1]
    measured = (sea + warming).sel(site=event.site, time=event.date_peak)
    assert event.intensity_max_abs == pytest.approx(measured.item())


def test_a_moving_baseline_judges_each_year_by_those_before_it():
    sea = noisy(2)
    moving = detect(sea, moving_baseline=5)
    for year, years in {1982: (1982, 1986), 1987: (1982, 1986), 1991: (1986, 1990)}.items():
        fixed = detect(sea, years)
        curves = moving.climatology.sel(year=year)
        assert (curves.first_year, curves.last_year) == years
        xr.testing.assert_equal(curves.thresh.reset_coords(drop=True), fixed.climatology.thresh)
        inside = f"date_start > '{year}-01-10' and date_end < '{year}-12-20'"
        ours, theirs = (x.events.query(inside).drop(columns="event_no") for x in (moving, fixed))
        assert len(ours)
        pd.testing.assert_frame_equal(ours.reset_index(drop=True), theirs.reset_index(drop=True))
    assert "judged against 1982-1986" in moving.notes[0]


def test_cold_spells_take_either_spelling_of_their_percentile():
    low, high = (detect(noisy(), BASELINE, cold=True, percentile=p).events for p in (5, 95))
    assert len(low)
    pd.testing.assert_frame_equal(low, high)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either a baseline"),
        ({"baseline": BASELINE, "moving_baseline": 5}, "either a baseline"),
        ({"moving_baseline": 2}, "needs 3 years"),
        ({"moving_baseline": 5, "detrend": True}, "already follows"),
        ({"baseline": BASELINE, "percentile": 0.9}, "such as 90"),
        ({"baseline": BASELINE, "percentile": 0.9, "cold": True}, "such as 90"),
        ({"baseline": BASELINE, "percentile": 100}, "such as 90"),
    ],
)
def test_a_senseless_definition_is_refused(options, message):
    with pytest.raises(ConfigError, match=message):
        detect(noisy(), **options)
