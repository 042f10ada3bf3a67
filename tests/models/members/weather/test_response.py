"""The weather's effect on forecasts, against a sea whose response is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.models import saving
from oceancast.models.data.inputs import Inputs
from oceancast.models.fitting import train
from oceancast.models.hindcasting import hindcast
from oceancast.models.members.weather import member
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.rounds import QUICK
from oceancast.weather import Weather
from support.weather import COOLING, FADING, TRAINED, recipe, windy_sea

SEA, WEATHER = windy_sea()
DAY, NEXT = pd.Timestamp("2020-06-10"), pd.Timestamp("2020-06-11")
STARTS = pd.date_range("2020-01-01", "2020-12-01")


def trained(sea, weather, *names):
    inputs = Inputs(sea.sel(time=slice(TRAINED)), weather=weather)
    return train(inputs, "sst", recipe=recipe(*names), effort=QUICK, horizon=14)


def forecast(model, weather, sea=SEA):
    return model.forecast(Inputs(sea.sel(time=slice(DAY)), weather=weather))


def scores(model, weather, sea=SEA):
    card = hindcast(model, Inputs(sea, weather=weather), [1, 3], starts=STARTS).scorecard
    return card.scores(model.climatology.scale)


def with_wind(change, weather=WEATHER):
    """Add to the wind in the run that a forecast from `DAY` uses."""
    runs = weather.runs
    wind = runs["wind_speed"] + change * (runs.init_time == NEXT)
    return replace(weather, runs=runs.assign(wind_speed=wind))


def runs_until(day):
    return replace(WEATHER, runs=WEATHER.runs.sel(init_time=slice(day)))


@pytest.fixture(scope="module")
def model():
    return trained(SEA, WEATHER, "linear")


@pytest.fixture(scope="module")
def not_linear():
    sea, weather = windy_sea(threshold=True)
    return trained(sea, weather, "linear", "kd4sp"), sea, weather


def test_a_gale_cools_from_its_own_day_on_by_the_known_amount(model):
    gale = with_wind(3 * (WEATHER.runs.lead == 1))
    change = (forecast(model, gale)["value"] - forecast(model, WEATHER)["value"]).mean("site")
    assert change[0] == 0
    np.testing.assert_allclose(change[1:4], -3 * COOLING * FADING ** np.arange(3), rtol=0.2)


def test_a_network_learns_what_the_linear_member_cannot(not_linear):
    model, sea, weather = not_linear
    rmse = scores(model, weather, sea)["rmse"]
    assert (rmse.sel(model="kd4sp") < 0.95 * rmse.sel(model="linear")).all()


def test_a_network_sees_no_weather_after_a_leads_own_day(not_linear):
    model, sea, weather = not_linear
    alone = np.tile(np.equal(model.members.names, "kd4sp"), (model.horizon, 1)).astype(float)
    model = replace(model, calibration=replace(model.calibration, weights=alone))
    gale = with_wind(8 * (weather.runs.lead >= 3), weather)
    change = forecast(model, gale, sea)["value"] - forecast(model, weather, sea)["value"]
    assert (change[:3] == 0).all()
    assert (change[3] < 0).all()


def test_later_weather_and_later_runs_change_no_earlier_forecast(not_linear):
    model, sea, weather = not_linear
    past, runs = weather.past, weather.runs
    other = Weather(past + 3 * (past.time > DAY), runs + 3 * (runs.init_time > NEXT))
    before, after = (
        hindcast(model, Inputs(sea.sel(time=slice("2020-07")), weather=w), [1, 7]).forecasts
        for w in (weather, other)
    )
    early = {"forecast_reference_time": slice(DAY)}
    xr.testing.assert_identical(before.sel(early), after.sel(early))
    assert (before["value"] != after["value"]).sel(forecast_reference_time=NEXT).all()


def test_training_reads_no_weather_after_its_record(model):
    cut = Weather(WEATHER.past.sel(time=slice(TRAINED)), runs_until("2020-01-01").runs)
    xr.testing.assert_identical(
        forecast(trained(SEA, cut, "linear"), WEATHER), forecast(model, WEATHER)
    )


def test_air_temperature_in_a_run_is_ignored_since_it_would_give_the_answer_away(model):
    leaky = replace(WEATHER, runs=WEATHER.runs.assign(t2m=WEATHER.runs["wind_speed"] * 2))
    xr.testing.assert_identical(forecast(model, leaky), forecast(model, WEATHER))


def test_without_weather_the_forecast_is_that_of_a_model_that_never_had_any(model):
    inputs, leads = Inputs(SEA), [1, 7]
    ours, plain = (
        hindcast(m, inputs, leads, starts=[DAY], model="linear").forecasts["value"].to_numpy()
        for m in (model, trained(SEA, None, "linear"))
    )
    np.testing.assert_array_equal(ours, plain)


def test_late_weather_falls_back_to_the_last_run_then_to_none_and_says_so(model):
    cases = WEATHER, runs_until("2020-06-08"), runs_until("2020-05-01"), None
    made = [forecast(model, weather) for weather in cases]
    assert [x.attrs["weather_status"] for x in made] == ["forecast", "late", "past", "none"]
    assert [x.attrs.get("weather_run") for x in made] == ["2020-06-11", "2020-06-08", None, None]
    assert "3 days late" in made[1].attrs["weather"]
    assert "SIMULATED" in made[0].attrs["weather"]
    widths = [(x["p90"] - x["p10"])[0].mean().item() for x in made]
    assert widths[0] < 0.8 * widths[1] < 0.8 * widths[2] <= 0.8 * widths[3]


@pytest.mark.parametrize("every", [1, 5, 10_000, None])
def test_the_band_belongs_to_its_case(model, every):
    weather = every and replace(WEATHER, runs=WEATHER.runs.isel(init_time=slice(0, None, every)))
    coverage = scores(model, weather)["coverage"].sel(model="blend")
    assert ((coverage > 0.73) & (coverage < 0.87)).all()


def test_runs_stand_in_for_past_weather_that_is_late(model):
    late = replace(WEATHER, past=WEATHER.past.sel(time=slice("2019-12-31")))
    whole, filled = (scores(model, w)["rmse"].sel(model="blend") for w in (WEATHER, late))
    assert (filled < 1.1 * whole).all()


def test_a_doubtful_gale_widens_the_band_and_divides_the_trajectories(model):
    runs = WEATHER.runs
    doubtful = with_wind(6 * (runs.lead == 1) * (2 * (runs.member % 2) - 1))
    sure, unsure = forecast(model, WEATHER), forecast(model, doubtful)
    ratio = (unsure["p90"] - unsure["p10"]) / (sure["p90"] - sure["p10"])
    np.testing.assert_allclose(ratio[0], 1)
    assert (ratio[1] > 1.5).all()

    paths = next(model.ensembles(Inputs(SEA.sel(time=slice(DAY)), weather=doubtful)))[:, 1, 0]
    assert paths[1::2].quantile(0.9) < paths[::2].quantile(0.1)  # the odd members have the gale
    assert paths.quantile(0.9) == pytest.approx(unsure["p90"][1, 0].item(), abs=0.03)


def test_runs_that_know_nothing_cost_nothing():
    shuffled = WEATHER.runs.roll(init_time=200)
    useless = replace(WEATHER, runs=shuffled)
    model = trained(SEA, useless, "linear")
    with_them, without = (scores(model, w)["rmse"].sel(model="blend") for w in (useless, None))
    assert (with_them < 1.01 * without).all()


def test_a_grid_is_forced_in_blocks_from_another_grid_and_the_model_is_saved_whole(monkeypatch):
    for module in ("members.weather.member", "data.weather.climatology", "data.weather.forcing"):
        monkeypatch.setattr(f"oceancast.models.{module}.MOST_PLACES", 4)
    sea, weather = windy_sea({"lat": 50 + np.arange(5) / 4, "lon": 350 + np.arange(4) / 4})
    sea = sea.where((sea.lat > 50.3) | (sea.lon > 350.3))

    def coarser(fields):
        fields = fields.isel(lat=[0, 4], lon=[0, 3])
        return fields.assign_coords(lon=fields.lon - 360)

    weather = Weather(coarser(weather.past), coarser(weather.runs))
    model = trained(sea, weather, "linear")
    assert model.members.states["linear"][f"{member.PREFIX}ahead"].shape[0] == 4
    forced, alone = (scores(model, w, sea)["rmse"].sel(model="blend") for w in (weather, None))
    assert (forced < 0.65 * alone).all()

    parts = saving.save_weights(model), saving.save_calibration(model.calibration)
    loaded = saving.load(*(Checkpoint.from_bytes(part.to_bytes()) for part in parts))
    xr.testing.assert_allclose(forecast(loaded, weather, sea), forecast(model, weather, sea))


def test_weather_for_only_the_held_out_years_still_narrows_the_band():
    late = replace(WEATHER, past=WEATHER.past.sel(time=slice("2019-01-01", None)))
    model = trained(SEA, late, "linear")
    forced, alone = (scores(model, w).sel(model="blend") for w in (late, None))
    assert (forced["rmse"] < 0.7 * alone["rmse"]).all()
    np.testing.assert_allclose(alone["coverage"], 0.8, atol=0.06)
    # Eight months teach less than the year that the model has, so this band errs on the wide side.
    np.testing.assert_allclose(forced["coverage"], 0.85, atol=0.07)


def test_a_short_record_of_weather_does_not_take_one_warm_year_for_a_law():
    sea = SEA + 2 * (SEA.time.dt.year == 2019) * (SEA.time.dt.dayofyear / 365)
    short = Weather(WEATHER.past.sel(time=slice("2018-11-01", None)))
    model = trained(sea, short, "linear")
    forced, alone = (forecast(model, w, sea)["value"][-1] for w in (short, None))
    assert (abs(forced - alone) < 0.1).all()


def test_the_past_speaks_for_later_weather_only_where_weather_lasts(model):
    spells = 2 * np.sin(np.arange(SEA.sizes["time"]) / 150)[:, None]
    coupled = trained(SEA, Weather(WEATHER.past + spells), "linear")
    brief, lasting = (m.members.states["linear"]["weather.persistence"] for m in (model, coupled))
    assert (brief[0], lasting[-1]) == (1, 1)
    assert brief[-1] < 0.1


def test_fine_tuning_keeps_the_wind_patterns_that_the_networks_know(model):
    tuned = train(
        Inputs(SEA, weather=WEATHER), "sst", recipe=model.recipe, horizon=14, previous=model
    )
    before, after = model.climatology.weather, tuned.climatology.weather
    assert before.patterns.shape == (2, 2, 2)
    np.testing.assert_array_equal(after.patterns, before.patterns)
    np.testing.assert_array_equal(after.errors, before.errors)


def test_under_a_year_of_weather_is_left_out_with_a_note():
    model = trained(SEA, Weather(WEATHER.past.sel(time=slice("2019-06", None))), "linear")
    assert "needs a year" in model.notes[0]
    assert "weather" not in forecast(model, WEATHER).attrs
