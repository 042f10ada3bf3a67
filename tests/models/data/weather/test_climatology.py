"""Where the weather lies, and how far its runs are trusted."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

from oceancast.errors import InputError
from oceancast.models.data.layout import Layout
from oceancast.models.data.weather.climatology import WeatherClimatology
from oceancast.models.data.weather.forcing import Forcing
from oceancast.models.data.weather.terms import forcing_terms, interpolation
from oceancast.weather import Weather
from support.weather import DAYS, windy_sea

SEA, WEATHER = windy_sea()
LAYOUT = Layout.of(SEA["sst"])


def expected_wind(weather):
    climatology = WeatherClimatology.fit(weather, LAYOUT, SEA, DAYS)
    forcing = Forcing.of(climatology, weather, LAYOUT, SEA, DAYS)
    outlook = forcing.outlook(np.arange(1200, 2000)[:, None], np.arange(2), days=3)
    return outlook.expected[..., climatology.terms.index("wind_speed")]


def sites(**places):
    lat, lon = np.transpose(list(places.values()))
    return xr.Dataset(coords={"site": list(places), "lat": ("site", lat), "lon": ("site", lon)})


def test_a_biased_and_overconfident_run_is_put_right():
    wrong = replace(WEATHER, runs=2 * WEATHER.runs - 6)
    honest = expected_wind(WEATHER)
    assert (expected_wind(wrong) - honest).std() < 0.1 * honest.std()


def test_skill_is_measured_by_lead():
    climatology = WeatherClimatology.fit(WEATHER, LAYOUT, SEA, DAYS)
    simulated = np.exp(-((np.arange(1, 9) / 6) ** 1.5))
    np.testing.assert_allclose(climatology.usual_skill[:8], simulated, atol=0.06)
    assert not climatology.trust[14:16].any()


def test_no_skill_is_assumed_for_a_variable_or_a_lead_that_the_runs_lack():
    past = WEATHER.past.assign(shortwave=20 * WEATHER.past["wind_speed"].roll(time=99))
    short = Weather(past, WEATHER.runs.isel(lead=slice(5)))
    climatology = WeatherClimatology.fit(short, LAYOUT, SEA, DAYS)
    assert climatology.terms[:3] == ("mixing", "shortwave", "wind_speed")
    assert np.count_nonzero(climatology.skill, axis=0).tolist() == [5, 0, 5]


def test_runs_alone_give_a_past():
    assert WeatherClimatology.fit(replace(WEATHER, past=None), LAYOUT, SEA, DAYS).terms == (
        "mixing",
        "wind_speed",
    )


def test_an_imitated_run_has_the_skill_asked_for_though_most_years_have_no_weather():
    weather = Weather(WEATHER.past.sel(time=slice("2019-06-01", None)))
    forcing = Forcing.of(
        WeatherClimatology.fit(weather, LAYOUT, SEA, DAYS), weather, LAYOUT, SEA, DAYS
    )
    starts, places = np.arange(1650, 2190)[:, None], np.arange(2)
    true = forcing.days_from(starts, places, np.array([1]))
    imitated = forcing.imitation(starts, places, np.array([0.25]), years=np.array(3)).expected
    assert np.corrcoef(true.ravel(), imitated.ravel())[0, 1] ** 2 == pytest.approx(0.25, abs=0.08)


def test_wind_gives_its_speed_and_stress():
    terms = forcing_terms({"u10": np.array(-3.0), "v10": np.array(4.0)})
    assert (terms["wind_speed"], terms["mixing"], terms["east_stress"]) == (5, 25, -15)


def test_sites_are_matched_by_name_however_it_is_typed():
    weather = xr.Dataset(coords={"site": ["elsewhere", "SOUTH ", "north"]})
    assert interpolation(weather, LAYOUT, SEA).toarray().tolist() == [[0, 0, 1], [0, 1, 0]]


def test_or_else_by_position_across_the_dateline():
    sea = sites(North=(10, 179.9), South=(-10, 0))
    weights = interpolation(sites(a=(10, -179.9), b=(10, 170), c=(-10, 360)), LAYOUT, sea)
    assert (weights.toarray() > 0).tolist() == [[True, False, False], [False, False, True]]


@pytest.mark.parametrize(
    ("sea", "message"), [(SEA, "cannot be placed"), (sites(North=(0, 0), South=(1, 0)), "300 km")]
)
def test_weather_of_another_place_is_refused(sea, message):
    with pytest.raises(InputError, match=message):
        interpolation(sites(a=(50, 0), b=(51, 0)), LAYOUT, sea)
