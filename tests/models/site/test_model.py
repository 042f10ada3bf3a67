from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

from oceancast.models.site.model import LEADS, SiteModel
from oceancast.models.site.weather import SiteWeather
from oceancast.weather import Weather
from support.coasts import coast, red_noise, summer

SOME_LEADS = np.array([1, 4, 14])


def last_days(record, count):
    return np.arange(len(record.days) - count, len(record.days))


def scored(record, truth=None, count=500):
    """Return the RMSE and the coverage, over (lead, site), of forecasts from the last days."""
    starts = last_days(record, count)
    band = SiteModel(record).learn(starts[0] + 1).forecast(starts, SOME_LEADS)
    read = (truth or record).outcomes(starts, SOME_LEADS)
    inside = np.where(np.isnan(read), np.nan, (band.low <= read) & (read <= band.high))
    return np.sqrt(np.nanmean((band.expected - read) ** 2, axis=0)), np.nanmean(inside, axis=0)


def blanked(values, where):
    values = values.copy()
    values[where] = np.nan
    return values


@pytest.mark.parametrize("kept", [0.5, 0.9])
def test_errors_are_near_the_least_possible_and_the_band_holds_four_in_five(kept):
    rmse, coverage = scored(coast(years=6, sites=3, kept=kept), count=730)
    least = np.sqrt(1 - kept ** (2 * SOME_LEADS) + 0.35**2 * (1 - 0.98 ** (2 * SOME_LEADS)))
    assert rmse.mean(axis=1) == pytest.approx(least, rel=0.08)
    assert coverage.mean(axis=1) == pytest.approx(0.8, abs=0.05)


def test_the_error_that_a_site_quotes_is_that_of_its_own_forecasts():
    record = coast(kept=0.8)
    record.logger[:-100, 1] = np.nan
    tried, new = SiteModel(record).learn().rmse()
    assert tried[[0, -1]] == pytest.approx([0.6, 1.05], rel=0.08)
    assert new is None


def test_later_readings_change_no_earlier_forecast():
    record = replace(coast(years=2), normal_days=500)
    starts, later = np.arange(499, 730), np.arange(730)[:, None] > 620
    changed = replace(record, logger=record.logger + 3 * later, sea=record.sea - 2 * later)
    before, after = (np.array(SiteModel(r).hindcast(starts, LEADS)) for r in (record, changed))
    np.testing.assert_array_equal(before[:, starts <= 620], after[:, starts <= 620])
    assert (before[0, starts > 620] != after[0, starts > 620]).all()


def test_a_dead_logger_is_forecast_from_the_sea_with_a_wider_band():
    record = coast(kept=0.9, coupling=1.5)
    dead = replace(record, logger=blanked(record.logger, np.s_[-500:]))
    rmse, coverage = scored(dead, truth=record)
    assert rmse[0].mean() == pytest.approx(1.0, abs=0.15)  # the site's own anomaly is all it misses
    assert coverage.mean() == pytest.approx(0.8, abs=0.1)

    widths = []
    for late in (1, 3, 30):
        model = SiteModel(replace(record, logger=blanked(record.logger, np.s_[-late:, 0])))
        band = model.learn().forecast(last_days(record, 1))
        widths.append((band.high - band.low)[0, 0, 0])
    assert widths[0] * 1.15 < widths[1] < widths[2] / 1.15


def test_without_the_sea_it_goes_on_from_the_logger():
    record = coast()
    alone = replace(record, sea=blanked(record.sea, np.s_[-500:]))
    assert scored(alone)[0] == pytest.approx(scored(record)[0], rel=0.06)


def test_a_new_logger_gains_from_what_the_others_have_learned():
    record = coast(years=3, sites=5, kept=0.1)
    new = blanked(record.logger, np.s_[:-210, 0])
    alone = scored(replace(record, logger=new[:, :1], sea=record.sea[:, :1]), count=200)[0]
    together = scored(replace(record, logger=new), count=200)[0]
    assert together[0, 0] < 0.95 * alone[0, 0]


def test_a_logger_up_the_coast_gives_a_day_of_warning():
    record = coast(sites=2)
    record.logger[1:, 1] = record.logger[:-1, 0] + 0.2 * red_noise(len(record.days) - 1, 0, 3)
    (first, second), *_ = scored(record)[0]
    assert second < 0.75 * first


def test_a_forecast_of_wind_foretells_the_upwelling_and_without_one_the_band_is_wider():
    record = coast(sites=1, kept=0.95)
    days, wind = record.days, red_noise(len(record.days) + 10, 0.3, seed=3)
    record.logger[:, 0] -= 0.8 * np.convolve(wind, 0.7 ** np.arange(20))[: len(days)]
    past = xr.Dataset({"u10": (("time", "site"), wind[:-10, None])}, {"time": days, "site": ["A"]})
    perfect = wind[np.arange(len(days))[:, None] + np.arange(10), None, None]
    runs = xr.Dataset(
        {"u10": (("init_time", "lead", "member", "site"), perfect)},
        {"init_time": days, "lead": range(10), "member": [0], "site": ["A"]},
    )

    def with_runs(count):
        weather = Weather(past, runs.isel(init_time=slice(count)))
        return replace(record, weather=SiteWeather.at(past[["site"]], weather, days, -500))

    (rmse, coverage), (late_rmse, late_coverage) = scored(with_runs(None)), scored(with_runs(-520))
    assert (rmse[:2] < 0.6 * scored(record)[0][:2]).all()
    assert late_rmse == pytest.approx(scored(record)[0], rel=0.05)
    assert np.hstack([coverage, late_coverage]) == pytest.approx(0.8, abs=0.1)


def test_the_wind_may_cool_in_summer_and_warm_in_winter():
    record = coast(sites=1, kept=0.95)
    wind = red_noise((len(record.days) + 1, 1, 1), 0, seed=3).astype("f4")
    record.logger[:] -= summer(record.days) * wind[:-1, 0]
    has_run = np.ones(len(record.days), bool)
    weather = SiteWeather(wind[:-1], lambda starts, site: wind[starts + 1], has_run)
    assert scored(replace(record, weather=weather))[0][0] < 0.6 * scored(record)[0][0]


def test_trajectories_agree_with_the_band_and_hang_together():
    record = coast(kept=0.9)
    learned, last = SiteModel(record).learn(), last_days(record, 1)
    paths, band = learned.trajectories(last)[0], learned.forecast(last)
    assert paths.shape == (100, 2, 45)
    low, high = np.quantile(paths, [0.1, 0.9], axis=0).swapaxes(1, 2)
    assert low == pytest.approx(band.low[0], abs=0.05)
    assert high == pytest.approx(band.high[0], abs=0.05)
    assert np.corrcoef(paths[:, 0, 20], paths[:, 0, 21])[0, 1] == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("days", [1, 2, 10])
def test_the_first_readings_already_move_the_forecast_to_the_site(days):
    record = coast(years=1, sites=1)
    young = replace(record, logger=blanked(record.logger, np.s_[:-days]))
    band = SiteModel(young).learn().forecast(last_days(record, 1))
    assert np.isfinite(band).all()
    assert band.expected[0, 0] == pytest.approx(record.logger[-1], abs=1)


def test_water_is_not_forecast_below_freezing():
    record = coast(years=2, sites=1)
    icy = replace(record, logger=(record.logger - 18).clip(min=-1.8))
    assert SiteModel(icy).learn().trajectories(np.array([729])).min() == -2
