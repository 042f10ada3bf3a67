from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast import forecasting
from oceancast.demo.sea import Sea
from oceancast.errors import ConfigError, InputError
from oceancast.forecasting.hindcast import Hindcast
from oceancast.forecasting.standalone import WINDOW, _window
from oceancast.models.training.rounds import QUICK
from oceancast.readers import read_inputs
from support.commands import said

# Too short for the networks, which keeps these tests quick.
SEA = Sea((-150, -41, -149.5, -40.5), date(2022, 9, 1), date(2025, 2, 10))
TRAINED = "2025-01-10"


@pytest.fixture(scope="module")
def sea():
    return SEA.physics().thetao.rename("sst").load()


@pytest.fixture(scope="module")
def model(sea, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "sst.model"
    forecasting.fit(sea.sel(time=slice(TRAINED)), quick=True).save(path)
    return forecasting.load(path)


def test_a_saved_model_forecasts_later_days_as_the_hindcast_does(sea, model):
    hindcast = Hindcast(read_inputs(sea), "sst", pd.Timestamp(TRAINED), [1, 7], effort=QUICK)
    expected = hindcast.forecasts().sel(forecast_reference_time="2025-01-20")
    made = model.forecast(sea.sel(time=slice("2025-01-20")))
    assert made.indexes["time"].equals(pd.date_range("2025-01-21", periods=45))
    for name in ("sst", "sst_p10", "sst_p90"):
        np.testing.assert_allclose(made[name][[0, 6]], expected[name], atol=1e-4)


def test_a_point_has_the_grids_forecast_and_trajectories_that_span_its_interval(sea, model):
    grid = model.forecast(sea, trajectories=100)
    point = model.forecast(sea, at=(-40.75, 210.2), trajectories=100)
    cell = grid.sel(lat=point.lat, lon=point.lon)
    assert abs(point.lat + 40.75) < 0.05
    xr.testing.assert_allclose(point.drop_vars("sst_trajectory"), cell.drop_vars("sst_trajectory"))
    paths = point.sst_trajectory
    assert paths.dims == ("member", "time")
    inside = (point.sst_p10 <= paths) & (paths <= point.sst_p90)
    assert float(inside.mean()) == pytest.approx(0.8, abs=0.03)


def test_kelvin_noon_and_upturned_axes_give_the_same_forecast(sea, model):
    plain = model.forecast(sea)
    awkward = (sea + 273.15).assign_attrs(units="K").isel(lat=slice(None, None, -1))
    awkward = awkward.reindex(time=pd.date_range(sea.time[0].item(), "2025-02-12"))
    awkward = awkward.assign_coords(time=awkward.time + np.timedelta64(12, "h"))
    made = model.forecast(awkward.rename(lat="latitude", lon="longitude").T)
    assert made.sst.units == "K"
    xr.testing.assert_allclose(made.sst.sortby("lat") - 273.15, plain.sst, atol=1e-3)


def test_it_says_when_the_input_makes_a_forecast_doubtful(sea, model):
    assert "no fair test" in model.forecast(sea.sel(time=slice("2024-12"))).comment
    assert "The input has 20 days" in model.forecast(sea[-20:]).comment


def test_a_model_keeps_to_the_weather_that_it_was_trained_with(sea, model, tmp_path):
    change = sea.mean(["lat", "lon"]).diff("time", label="lower")
    weather = (200 + 100 * change).reindex(time=sea.time, fill_value=200).rename("shortwave")
    assert "ignores the weather" in model.forecast(sea, weather=weather).comment

    forecasting.fit(sea, weather=weather, quick=True).save(tmp_path / "with.model")
    with_weather = forecasting.load(tmp_path / "with.model")
    assert with_weather.forecast(sea).weather_status == "none"
    last = weather.time == weather.time[-1]
    dull, sunny = (
        with_weather.forecast(sea, weather=weather.where(~last, value)) for value in (170, 230)
    )
    assert sunny.weather_status == "past"
    assert (sunny.sst[0] - dull.sst[0]).mean() > 0.02


def test_input_that_the_model_does_not_fit_is_refused(sea, model, tmp_path):
    with pytest.raises(InputError, match="Train a new model"):
        model.forecast(sea.isel(lat=slice(1, None)))
    with pytest.raises(InputError, match="one value a day"):
        model.forecast(sea.resample(time="MS").mean())
    with pytest.raises(ConfigError, match="latitude first"):
        model.forecast(sea, at=(40.75, -149.8))
    with pytest.raises(ConfigError, match="trajectories here"):
        model.forecast(sea, trajectories=10**7)
    (tmp_path / "notes.txt").write_text("not a model")
    with pytest.raises(InputError, match=r"notes\.txt"):
        forecasting.load(tmp_path / "notes.txt")


def test_one_site_of_a_data_frame_keeps_to_its_own_logger(sea):
    cells = {"north": sea[:, -1, -1].to_series(), "south": sea[:, 0, -1].to_series()}
    rows = pd.concat(cells, names=["site"]).rename("sst").reset_index()
    loggers = rows.assign(temperature=rows["sst"] - 2).drop(columns="sst")
    made = forecasting.fit(rows, quick=True).forecast(rows, at="south", loggers=loggers)
    assert made.site.to_numpy().tolist() == ["south"]
    assert (made.sst - made.logger)[0].item() == pytest.approx(2, abs=0.2)


def test_a_window_stays_whole_and_holds_its_place():
    for size in (5, WINDOW, 100):
        for centre in range(size):
            cells = range(size)[_window(centre, size)]
            assert centre in cells
            assert len(cells) == min(size, WINDOW)


def test_the_command_trains_once_and_adds_a_logger_that_is_ahead(sea, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    series = sea.sel(lat=-40.75, lon=-149.8, method="nearest").to_series()
    (series - 2).to_frame("temperature").assign(site="pen").to_csv("logger.csv")

    def run(day, *options):
        series[:day].to_csv(f"{day}.csv")
        words = f"forecast {day}.csv --var sst --output out.nc --model-file sst.model --quick"
        assert f"the forecast from {day}" in said(*words.split(), *options)
        return xr.load_dataset("out.nc")

    assert run("2025-01-10").trained_until == "2025-01-10"
    later = run("2025-02-08", "--loggers", "logger.csv")
    assert later.trained_until == "2025-01-10"
    assert later.lead.values.tolist() == list(range(1, 48))
    first = later.logger.sel(site="pen").dropna("time")[0]
    assert str(first.time.dt.date.item()) == "2025-02-11"
    assert first.item() == pytest.approx(series.iloc[-1] - 2, abs=0.5)
